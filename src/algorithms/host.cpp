#include "algorithms/host.h"

#include <cstring>

namespace pave::core {

Result<> Host::check(const HostAllocator& hooks) {
  if ((hooks.allocate == nullptr) == (hooks.free == nullptr)) return {};
  return Error(ErrorCode::invalid_argument, "a HostAllocator needs both allocate and free, or neither");
}

void* Host::allocate(size_t size, size_t alignment) const {
  if (hooks_.allocate) return hooks_.allocate(hooks_.user, size, alignment);
  return ::operator new(size, std::align_val_t{alignment}, std::nothrow);
}

void Host::free(void* memory, size_t size, size_t alignment) const {
  if (!memory) return;
  if (hooks_.free) return hooks_.free(hooks_.user, memory, size, alignment);
  ::operator delete(memory, std::align_val_t{alignment});
}

char* Host::copy_text(const char* text) const {
  const size_t size = std::strlen(text) + 1;
  char* copy = allocate_array<char>(size);
  return copy ? static_cast<char*>(std::memcpy(copy, text, size)) : nullptr;
}

void Host::free_text(char* text) const {
  if (text) free_array(text, std::strlen(text) + 1);
}

Error no_host_memory(const char* purpose, size_t size) {
  return {ErrorCode::out_of_host_memory, "no host memory for {text} ({size})", purpose, size};
}

}  // namespace pave::core
