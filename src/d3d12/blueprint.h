#pragma once

#include "d3d12/device.h"

namespace pave::d3d12 {

/// All that it takes to create one resource. Direct3D has three generations of each call that is involved,
/// and this makes the oldest that can say it, so that a plain resource needs only `ID3D12Device`.
class Blueprint {
 public:
  /// What `options` point to must outlive it.
  Blueprint(const Device& device, const D3D12_RESOURCE_DESC1& desc, const ImageOptions& options = {});

  /// Refuses what the device's interfaces cannot express.
  [[nodiscard]] Result<> check_support() const;
  /// Asks the device for its size and alignment. With `packs`, it first takes on the smallest alignment that
  /// it can have, unless its desc names one.
  [[nodiscard]] Result<D3D12_RESOURCE_ALLOCATION_INFO> measure(bool packs);
  /// Whether `measure` can know the effect of its castable formats. If not, it must be committed.
  [[nodiscard]] bool is_measurable() const { return options_.castable_formats.empty() || device_.com.v12; }

  [[nodiscard]] Result<Reference<ID3D12Resource>> place(ID3D12Heap* heap, D3D12_HEAP_TYPE type,
                                                        uint64_t offset) const;
  [[nodiscard]] Result<Reference<ID3D12Resource>> commit(const D3D12_HEAP_PROPERTIES& heap,
                                                         D3D12_HEAP_FLAGS flags) const;
  [[nodiscard]] Result<Reference<ID3D12Resource>> reserve() const;

  [[nodiscard]] Contents contents() const;
  [[nodiscard]] bool is_buffer() const { return desc_.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER; }
  [[nodiscard]] bool is_target() const { return contents() >= Contents::targets; }

 private:
  [[nodiscard]] D3D12_RESOURCE_ALLOCATION_INFO ask() const;
  [[nodiscard]] bool can_be_tight() const;
  [[nodiscard]] uint64_t small_alignment() const;
  [[nodiscard]] bool needs_desc1() const;
  [[nodiscard]] std::optional<D3D12_BARRIER_LAYOUT> layout() const;
  [[nodiscard]] D3D12_RESOURCE_STATES state(D3D12_HEAP_TYPE heap) const;
  [[nodiscard]] Result<Reference<ID3D12Resource>> finish(const char* function, HRESULT result, void* resource,
                                                         ErrorCode shortage) const;
  [[nodiscard]] Error describe(Error error) const;

  const Device& device_;
  D3D12_RESOURCE_DESC1 desc_;
  ImageOptions options_;
  bool holds_acceleration_structures_ = false;
};

/// Copies the fields that the two kinds of desc share.
template <class To, class From>
[[nodiscard]] To convert(const From& from) {
  To to{from.Dimension, from.Alignment, from.Width,      from.Height, from.DepthOrArraySize,
        from.MipLevels, from.Format,    from.SampleDesc, from.Layout};
  set_flags(to, flags_of(from));
  return to;
}

}  // namespace pave::d3d12
