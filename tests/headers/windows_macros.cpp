// The public headers compile after a plain windows.h, without NOMINMAX. Not every standard library does, so
// its headers come first.

#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>

#if PAVE_HAS_D3D12
#include <pave/d3d12/native.h>
#endif

// Each becomes a syntax error wherever it is used.
#undef min
#undef max
#undef near
#undef far
#undef small
#define min(...) @
#define max(...) @
#define near @
#define far @
#define small @

#if PAVE_HAS_D3D12
#include <pave/d3d12.h>
#endif
#if PAVE_HAS_VULKAN
#include <pave/vulkan.h>
#endif
#include <pave/range_allocator.h>
