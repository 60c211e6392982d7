// VMA's functions in a table, so that one program can call both its implementation and Pave's, in the same
// way.

#pragma once

#include <vk_mem_alloc.h>

namespace pave::bench {

// clang-format off
#define PAVE_VMA_CALLS(X) \
  X(vmaCreateAllocator) X(vmaDestroyAllocator) X(vmaFindMemoryTypeIndex) X(vmaCreatePool) X(vmaDestroyPool) \
  X(vmaAllocateMemory) X(vmaFreeMemory) X(vmaCreateBuffer) X(vmaDestroyBuffer) X(vmaCalculateStatistics) \
  X(vmaBeginDefragmentation) X(vmaBeginDefragmentationPass) X(vmaEndDefragmentationPass) \
  X(vmaEndDefragmentation) X(vmaCreateVirtualBlock) X(vmaDestroyVirtualBlock) X(vmaClearVirtualBlock) \
  X(vmaVirtualAllocate) X(vmaVirtualFree)
// clang-format on

struct VmaCalls {
#define PAVE_MEMBER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  PAVE_VMA_CALLS(PAVE_MEMBER)
#undef PAVE_MEMBER
};

#define PAVE_VMA_ADDRESS(name) name,

extern const VmaCalls real_vma;
extern const VmaCalls pave_vma;

}  // namespace pave::bench
