#pragma once

#include <pave/vulkan.h>

#include <cstring>

namespace pave::vk {

/// Completes the caller's table with what `features` need, or names the function that is missing.
/// `features.api_version` becomes the lower of the instance's and the device's.
[[nodiscard]] Result<Functions> load_functions(const AllocatorDesc& desc, Features& features);

/// The error for a failed driver call.
[[nodiscard]] Error driver_error(const char* function, VkResult result);

[[nodiscard]] inline Result<> check(const char* function, VkResult result) {
  return result == VK_SUCCESS ? Result<>() : driver_error(function, result);
}

/// Families past this many are ignored. No device has a quarter of it.
inline constexpr uint32_t max_queue_families = 64;

/// Versions compare by major and minor alone.
constexpr uint32_t without_patch(uint32_t version) { return version & ~0xFFFu; }

/// Puts `item` at the front of the `pNext` chain of `head`.
template <class Head, class Item>
void chain(Head& head, Item& item) {
  item.pNext = const_cast<void*>(head.pNext);
  head.pNext = &item;
}

struct ChainHeader {
  int32_t type;
  const void* next;
};

/// Copied, since reading a struct through another type would break the rules on aliasing.
inline ChainHeader header_of(const void* item) {
  ChainHeader header;
  std::memcpy(&header, item, sizeof header);
  return header;
}

/// The struct of this type in a `pNext` chain, or null.
template <class T>
const T* find_in_chain(const void* next, int32_t type) {
  while (next && header_of(next).type != type) next = header_of(next).next;
  return static_cast<const T*>(next);
}

}  // namespace pave::vk
