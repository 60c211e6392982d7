#pragma once

#include <pave/host_allocator.h>
#include <pave/result.h>

#include <cstddef>
#include <new>
#include <utility>

/// Returns from the calling function if `expression`, a Result, holds an error.
#define PAVE_TRY(expression)                                   \
  do {                                                         \
    if (const auto& tried = (expression); !tried) [[unlikely]] \
      return tried.error();                                    \
  } while (false)

namespace pave::core {

/// The caller's host allocator. Everything in the library allocates through one of these, and survives
/// a refusal, which is why it uses no standard container.
class Host {
 public:
  explicit Host(const HostAllocator& hooks = {}) : hooks_(hooks) {}

  /// Refuses hooks of which only one function is set.
  static Result<> check(const HostAllocator& hooks);

  /// Uninitialised memory, or null.
  [[nodiscard]] void* allocate(size_t size, size_t alignment) const;
  void free(void* memory, size_t size, size_t alignment) const;

  template <class T>
  [[nodiscard]] T* allocate_array(size_t count) const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): arrays of pointers are meant.
    constexpr size_t each = sizeof(T);
    return count > SIZE_MAX / each ? nullptr : static_cast<T*>(allocate(count * each, alignof(T)));
  }
  template <class T>
  void free_array(T* array, size_t count) const {
    free(array, count * sizeof(T), alignof(T));  // NOLINT(bugprone-sizeof-expression)
  }

  template <class T, class... Args>
  [[nodiscard]] T* create(Args&&... args) const {
    void* memory = allocate(sizeof(T), alignof(T));
    return memory ? new (memory) T(std::forward<Args>(args)...) : nullptr;
  }
  /// `T` is the type that was created. The object may own this Host.
  template <class T>
  void destroy(T* object) const {
    if (!object) return;
    const Host host = *this;
    object->~T();
    host.free(object, sizeof(T), alignof(T));
  }

  /// Null if there is no memory. `free_text` accepts that.
  [[nodiscard]] char* copy_text(const char* text) const;
  void free_text(char* text) const;

  [[nodiscard]] const HostAllocator& hooks() const { return hooks_; }

 private:
  HostAllocator hooks_;
};

/// `purpose` completes "no host memory for".
Error no_host_memory(const char* purpose, size_t size);

}  // namespace pave::core
