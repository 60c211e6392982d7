#pragma once

#include <optional>

#include "algorithms/vector.h"
#include "memory/backend.h"
#include "memory/context.h"
#include "vulkan/device.h"

namespace pave::vk {

class Backend final : public core::Backend {
 public:
  [[nodiscard]] static Result<Backend*> create(const Device& device, const AllocatorDesc& desc);
  Backend(const Device& device, const AllocatorDesc& desc);

  /// Takes a fuller description of the same device. No other thread may be using the back end.
  [[nodiscard]] Result<> adopt(const Device& device);

  [[nodiscard]] const Device& device() const { return device_; }

  [[nodiscard]] const VkAllocationCallbacks* callbacks() const { return callbacks_ ? &*callbacks_ : nullptr; }

  void shut_down() override;
  [[nodiscard]] const core::DeviceTraits& traits() const override { return device_.traits; }
  bool query_budget(std::span<core::HeapReport> heaps) override;

  Result<core::Memory> allocate_memory(const core::MemoryDesc& desc) override;
  void free_memory(core::Handle memory) override;
  Result<> set_resident(core::Handle memory, bool resident) override;
  Result<> sync(std::span<const core::MemoryRange> ranges, core::Sync direction) override;

  Result<core::Buffer> prepare_buffer(const core::BufferUse& use, uint64_t size) override;
  Result<> place_buffer(core::Buffer& buffer, const core::BufferUse& use, const core::Memory& memory,
                        uint64_t offset) override;
  Result<core::Buffer> reserve_buffer(const core::BufferUse& use, uint64_t size) override;
  void destroy(const core::Object& object) override;
  void set_name(core::Handle /*object*/, const char* /*name*/) override {}
  [[nodiscard]] core::BufferUse staging_use(core::Handle writer) const override;

  [[nodiscard]] core::Handle bind_timeline() const override;
  Result<> submit_binds(std::span<const core::Bind> binds, uint64_t batch,
                        std::span<const core::Wait> waits) override;
  Result<uint64_t> read_timeline(core::Handle timeline) override;
  Result<> wait_timeline(core::Handle timeline, uint64_t value) override;

  [[nodiscard]] Result<> check_states(core::Commands /*commands*/,
                                      const core::ImageUse* /*image*/) const override {
    return {};
  }
  void record_barrier_before_copies(core::Commands commands, const core::Copies& copies) override;
  void record_barrier_after_copies(core::Commands commands, const core::Copies& copies) override;
  void record_copies(core::Handle commands, core::Handle source, core::Handle target,
                     std::span<const core::CopyRegion> regions) override;
  void record_clear(core::Handle commands, core::Handle buffer, ByteRange range) override;
  void record_barrier_to_host(core::Handle commands) override;
  void record_image_before_copies(core::Handle commands, const core::ImageUse& image,
                                  core::Direction direction, bool is_first) override;
  void record_image_after_copies(core::Handle commands, const core::ImageUse& image,
                                 core::Direction direction, bool is_last) override;
  void record_image_copy(core::Handle commands, const core::ImageUse& image, const core::TexelBox& box,
                         core::Handle buffer, uint64_t offset, core::Direction direction) override;

 private:
  Result<core::Buffer> create_buffer(const core::BufferUse& use, uint64_t size, VkBufferCreateFlags flags);

  const core::Host host_;
  Device device_;
  const Functions& vk_ = device_.vk;
  std::optional<VkAllocationCallbacks> callbacks_;
  VkSemaphore timeline_ = VK_NULL_HANDLE;
  core::Vector<VkSparseMemoryBind> ranges_;
  core::Vector<VkSparseBufferMemoryBindInfo> buffers_;
  core::Vector<VkSemaphore> semaphores_;
  core::Vector<uint64_t> values_;
};

inline const Backend& backend_of(const core::Context& context) {
  return static_cast<const Backend&>(context.backend);
}
inline const Device& device_of(const core::Context& context) { return backend_of(context).device(); }

}  // namespace pave::vk

template <>
struct pave::core::Translation<pave::vk::Api> {
  static Commands commands(VkCommandBuffer list) { return {to_handle(list)}; }
  static Result<BufferUse> buffer_use(const Context* context, VkBufferUsageFlags usage,
                                      std::span<const uint32_t> families);
  static VkBufferUsageFlags for_shaders(VkBufferUsageFlags usage) {
    return usage | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  }
  /// Arenas take only coherent memory here.
  static Result<> invalidate(const vk::Slice& /*slice*/) { return {}; }
  static Result<> check_copy(const vk::Buffer& buffer, Direction direction);
  static Result<ImageUse> image_use(const Context& context, const vk::ImageRange& range, Direction direction);
};
