#pragma once

#include <pave/allocation.h>
#include <pave/native_handle.h>
#include <pave/options.h>
#include <pave/pool.h>
#include <vulkan/vulkan_core.h>

#include <optional>

namespace pave::vk {

/// Memory that is shared with another process or API. It is always a driver allocation of its own. A
/// resource's create info must declare the handle types too, in a `VkExternalMemory...CreateInfo`.
struct External {
  /// The handle types that it can be exported as. Get the handle from `memory()`.
  VkExternalMemoryHandleTypeFlags export_types = 0;
  /// A chain for `VkMemoryAllocateInfo::pNext`, such as a `VkImportMemoryFdInfoKHR`. Put the memory types
  /// that the handle allows in `type_bits`.
  const void* next = nullptr;
  /// The size of what is imported, where it is more than the resource needs.
  uint64_t size = 0;
};

/// How to choose the memory of a buffer, an image or a raw allocation.
struct MemoryDesc {
  Intent intent = Intent::device;
  /// Flags that the memory type must have, and flags that rank above the intent. With host-visible in either,
  /// `Intent::device` memory is mapped where it has that flag.
  VkMemoryPropertyFlags required = 0;
  VkMemoryPropertyFlags preferred = 0;
  uint32_t type_bits = UINT32_MAX;
  /// A power of two, on top of what the driver requires.
  uint64_t min_alignment = 1;

  /// For a buffer of up to 1 MiB with no flags, `pNext` or concurrent sharing: make it a slice of a buffer
  /// that others share, with no driver call. Always add its `offset()`.
  bool shared = false;
  /// Insist on a driver allocation of its own. Large resources get one anyway, as do those that the driver
  /// wants to.
  bool dedicated = false;
  /// Let `next_move` offer to move it, and find it by its `user`. An image gains the transfer usages.
  bool movable = false;
  /// Fail when the first choice of heap is full, and do not go on to slower memory.
  bool no_spill = false;
  /// Fail when every heap is at its budget, and do not try past it.
  bool within_budget = false;
  /// From 0 to 1, with `Features::memory_priority`. Allocations that share a block have it rounded to a
  /// quarter.
  float priority = 0.5F;

  /// Takes the memory from this pool, whose own desc replaces the intent, the budget rules and the priority.
  const Pool* pool = nullptr;
  const External* external = nullptr;

  /// The name is copied.
  const char* name = nullptr;
  void* user = nullptr;
  Category category = 0;
};
// Any larger, and GCC clears it with a string instruction that takes an eighth of an allocation's time.
static_assert(sizeof(MemoryDesc) <= 80);

/// What raw memory will hold, which decides its padding to `bufferImageGranularity`.
enum class Contents : uint8_t { anything, buffers_or_linear_images, optimal_images };

struct PoolDesc {
  /// By default the best for the intent. `memory_type_for` gives the one for a given resource.
  std::optional<uint32_t> memory_type = {};
  /// Blocks are mapped if this is for the host, or if `memory_type` names a mappable type.
  Intent intent = Intent::device;
  /// Up to 2 GiB. With 0, blocks start small and grow.
  uint64_t block_size = 0;
  /// So many blocks are allocated at once, and kept. It needs a `block_size`.
  uint32_t min_blocks = 0;
  uint32_t max_blocks = UINT32_MAX;
  /// Places each allocation after the one before, and wraps round when the oldest have gone. That suits a
  /// stack, a queue, or freeing all at once. A hole in the middle is not used until all on one side of it is
  /// free.
  bool linear = false;
  bool within_budget = false;
  float priority = 0.5F;
};

/// Memory that the caller binds: at `memory_offset()` of `memory()`.
class Memory : public Allocation {
 public:
  using Allocation::Allocation;

  [[nodiscard]] VkDeviceMemory memory() const { return core::from_handle<VkDeviceMemory>(memory_handle()); }
};

/// A buffer and its memory.
class Buffer : public Memory {
 public:
  Buffer() = default;
  Buffer(const core::Lease& lease, VkBuffer buffer, uint64_t address, VkBufferUsageFlags usage, Intent intent)
      : Memory(lease),
        buffer_(buffer),
        address_(address),
        usage_(usage),
        intent_(static_cast<uint8_t>(intent)) {}

  [[nodiscard]] VkBuffer buffer() const { return *this ? buffer_ : VK_NULL_HANDLE; }
  /// Where it starts in `buffer()`: 0 unless it is shared.
  [[nodiscard]] uint64_t offset() const {
    return lease().kind() == core::ObjectKind::none ? memory_offset() : 0;
  }
  /// The GPU address of its first byte, or 0 unless the usage asks for one.
  [[nodiscard]] uint64_t address() const { return *this ? address_ : 0; }
  [[nodiscard]] VkBufferUsageFlags usage() const { return usage_; }
  [[nodiscard]] Intent intent() const { return Intent{intent_}; }

 private:
  VkBuffer buffer_ = VK_NULL_HANDLE;
  uint64_t address_ = 0;
  VkBufferUsageFlags usage_ = 0;
  uint8_t intent_ = 0;  // narrow, so that a move does not load it with the usage
};

/// The texels of an upload or readback. On the host they are tightly packed: each mip in turn, within it each
/// layer or depth slice, and within that each row of texel blocks. `Image::range` fills one in.
struct ImageRange {
  VkImage image = VK_NULL_HANDLE;
  /// These five are as the image was created.
  VkFormat format = VK_FORMAT_UNDEFINED;
  VkExtent3D extent = {};
  uint32_t mip_levels = 1;
  uint32_t array_layers = 1;
  VkImageUsageFlags usage = 0;

  /// The layout that these mips and layers are in, and the one to leave them in. Undefined discards all that
  /// they hold, also outside `box`.
  VkImageLayout old_layout = VK_IMAGE_LAYOUT_MAX_ENUM;
  VkImageLayout new_layout = VK_IMAGE_LAYOUT_MAX_ENUM;

  /// Needed only for a format with both depth and stencil, to pick one.
  VkImageAspectFlags aspect = 0;
  uint32_t first_mip = 0;
  uint32_t mip_count = VK_REMAINING_MIP_LEVELS;
  uint32_t first_layer = 0;
  uint32_t layer_count = VK_REMAINING_ARRAY_LAYERS;

  /// Part of one mip, in texels, on the edges of blocks or of the mip.
  struct Box {
    VkOffset3D offset;
    VkExtent3D extent;
  };
  std::optional<Box> box = {};

  /// The bytes that it takes on the host, or what is wrong with it.
  [[nodiscard]] Result<uint64_t> size() const;
};

/// An image and its memory.
class Image : public Memory {
 public:
  Image() = default;
  Image(const core::Lease& lease, const VkImageCreateInfo& info)
      : Memory(lease),
        format_(info.format),
        extent_(info.extent),
        mip_levels_(info.mipLevels),
        array_layers_(info.arrayLayers),
        // A multisampled image cannot be copied to or from a buffer.
        usage_(info.samples == VK_SAMPLE_COUNT_1_BIT ? info.usage : 0) {}

  [[nodiscard]] VkImage image() const { return core::from_handle<VkImage>(*this ? lease().object : 0); }

  /// All its mips and layers.
  [[nodiscard]] ImageRange range(VkImageLayout old_layout, VkImageLayout new_layout) const {
    return {image(), format_, extent_, mip_levels_, array_layers_, usage_, old_layout, new_layout};
  }

 private:
  VkFormat format_ = VK_FORMAT_UNDEFINED;
  VkExtent3D extent_ = {};
  uint32_t mip_levels_ = 0;
  uint32_t array_layers_ = 0;
  VkImageUsageFlags usage_ = 0;
};

}  // namespace pave::vk
