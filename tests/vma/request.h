// A random request for memory, and what VMA's documentation promises about the answer.

#pragma once

#include <random>

#include "vma/rig.h"

namespace pave::test {

/// Gives the same numbers with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint32_t below(size_t count) { return static_cast<uint32_t>(engine_() % count); }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  /// From 2^low up to 2^high, with each doubling as likely as the next.
  uint32_t size(uint32_t low, uint32_t high) {
    const uint32_t base = 1U << (low + below(high - low));
    return base + below(base);
  }

 private:
  std::mt19937_64 engine_;
};

struct Request {
  enum Call { buffer, aligned_buffer, image, for_buffer, for_image, memory };

  Call call = buffer;
  VkBufferCreateInfo buffer_info{};
  VkImageCreateInfo image_info{};
  VmaAllocationCreateInfo create{};
  VkMemoryRequirements needs{};  ///< With any alignment that the caller adds.

  [[nodiscard]] bool has_buffer() const {
    return call == buffer || call == aligned_buffer || call == for_buffer;
  }
  [[nodiscard]] bool has_image() const { return call == image || call == for_image; }
  [[nodiscard]] bool is_optimal() const {
    return has_image() && image_info.tiling == VK_IMAGE_TILING_OPTIMAL;
  }
  [[nodiscard]] bool is_automatic() const { return create.usage >= VMA_MEMORY_USAGE_AUTO; }
  /// Provided that its memory type is host-visible.
  [[nodiscard]] bool may_map() const {
    return !is_automatic() || (create.flags & (sequential | random_access));
  }
};

/// For the default pools.
[[nodiscard]] Request random_request(VmaRig& rig, Dice& dice, bool has_addresses);

/// The memory types that keep every promise made to a request to the default pools, as bits.
[[nodiscard]] uint32_t suitable_types(const VmaRig& rig, const Request& request);

/// Makes the call, and binds what it leaves unbound.
Made make(VmaRig& rig, const Request& request);

}  // namespace pave::test
