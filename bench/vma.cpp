// The peer has a translation unit of its own, so that its calls are out of line, as Pave's are.
#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>
