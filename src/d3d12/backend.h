#pragma once

#include "d3d12/device.h"
#include "d3d12/tiles.h"
#include "memory/backend.h"
#include "memory/context.h"

namespace pave::d3d12 {

/// Memory is a heap or, where its `Particulars` are a `Blueprint`, a committed resource. Every handle is a
/// pointer to the object's own interface, which is also that to its bases.
class Backend final : public core::Backend {
 public:
  [[nodiscard]] static Result<Backend*> create(const AllocatorDesc& desc);
  Backend(const core::Host& host, Device device, Reference<ID3D12Fence> fence);

  [[nodiscard]] const Device& device() const { return device_; }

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
  void set_name(core::Handle object, const char* name) override;
  [[nodiscard]] core::BufferUse staging_use(core::Handle writer) const override;

  [[nodiscard]] core::Handle bind_timeline() const override;
  Result<> submit_binds(std::span<const core::Bind> binds, uint64_t batch,
                        std::span<const core::Wait> waits) override;
  Result<uint64_t> read_timeline(core::Handle timeline) override;
  Result<> wait_timeline(core::Handle timeline, uint64_t value) override;

  [[nodiscard]] Result<> check_states(core::Commands commands, const core::ImageUse* image) const override;
  void record_barrier_before_copies(core::Commands commands, const core::Copies& copies) override;
  void record_barrier_after_copies(core::Commands commands, const core::Copies& copies) override;
  void record_copies(core::Handle commands, core::Handle source, core::Handle target,
                     std::span<const core::CopyRegion> regions) override;
  /// Never called, as a clear would need descriptors of the caller's.
  void record_clear(core::Handle /*commands*/, core::Handle /*buffer*/, ByteRange /*range*/) override {}
  /// A fence is all that the host needs.
  void record_barrier_to_host(core::Handle /*commands*/) override {}
  void record_image_before_copies(core::Handle commands, const core::ImageUse& image,
                                  core::Direction direction, bool is_first) override;
  void record_image_after_copies(core::Handle commands, const core::ImageUse& image,
                                 core::Direction direction, bool is_last) override;
  void record_image_copy(core::Handle commands, const core::ImageUse& image, const core::TexelBox& box,
                         core::Handle buffer, uint64_t offset, core::Direction direction) override;

 private:
  Result<core::Memory> create_heap(const core::MemoryDesc& desc) const;
  Result<core::Memory> create_committed(const core::MemoryDesc& desc) const;
  [[nodiscard]] D3D12_HEAP_FLAGS flags_for(const core::MemoryDesc& desc, bool may_skip_zeroing) const;

  const core::Host host_;
  const Device device_;
  const Reference<ID3D12Fence> fence_;
  TileQueue tiles_;
};

inline const Device& device_of(const core::Context& context) {
  return static_cast<const Backend&>(context.backend).device();
}

/// Debuggers take this narrow name as they do that of `SetName`, so it needs no conversion.
void give_name(ID3D12Object* object, const char* name);

}  // namespace pave::d3d12

template <>
struct pave::core::Translation<pave::d3d12::Api> {
  static Commands commands(d3d12::CommandList list) {
    return {to_handle(list.list), static_cast<uint32_t>(list.buffer_state)};
  }
  static Result<BufferUse> buffer_use(const Context* context, D3D12_RESOURCE_FLAGS usage,
                                      d3d12::Api::QueueFamilies families = {});
  static D3D12_RESOURCE_FLAGS for_shaders(D3D12_RESOURCE_FLAGS usage) {
    return usage | D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS;
  }
  static Result<> invalidate(const d3d12::Slice& slice);
  static Result<> check_copy(const d3d12::Buffer& buffer, Direction direction);
  static Result<ImageUse> image_use(const Context& context, const d3d12::ImageRange& range,
                                    Direction direction);
};
