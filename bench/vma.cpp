// The peer has a translation unit of its own, so that its calls are out of line, as Pave's are.
#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>

#include "vma_calls.h"

const pave::bench::VmaCalls pave::bench::real_vma{PAVE_VMA_CALLS(PAVE_VMA_ADDRESS)};
