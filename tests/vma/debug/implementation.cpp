// As a user sets VMA's macros in a source file.

#include <cstdio>

#include "vma/assertions.h"
#include "vma/debug/settings.h"

#define VMA_DEBUG_MARGIN 16
#define VMA_DEBUG_DETECT_CORRUPTION 1
#define VMA_DEBUG_INITIALIZE_ALLOCATIONS 1
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 0
#define VMA_LEAK_LOG_FORMAT(format, ...)                             \
  do {                                                               \
    char leak_line[512];                                             \
    std::snprintf(leak_line, sizeof leak_line, format, __VA_ARGS__); \
    ::pave::test::leak_log += leak_line;                             \
  } while (false)

#include <pave/vma/implementation.h>

static_assert(VMA_DEBUG_MARGIN == pave::test::margin);
