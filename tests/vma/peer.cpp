// VMA itself, which every client test must pass on too.
#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>

namespace pave::test {
extern const bool is_peer = true;
}
