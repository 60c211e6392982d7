#pragma once

#include <pave/d3d12.h>

#include "gpu/direct3d/platform.h"
#include "gpu/failure.h"
#include "gpu/options.h"

namespace pave::tool::direct3d {

/// A device and its direct queue.
///
/// Here and in the other classes of this folder, a resource is in the common state between any two calls,
/// unless its heap fixes another. That is also what Pave assumes of a buffer when it is given a list alone.
class Device {
 public:
  /// By default it takes the first adapter that has Direct3D 12. Throws if there is none.
  explicit Device(const DeviceOptions& options);

  /// Whether the debug layer is installed.
  [[nodiscard]] static bool can_validate();

  [[nodiscard]] const Adapter& adapter() const { return adapter_; }
  [[nodiscard]] ID3D12Device* handle() const { return device_.get(); }
  [[nodiscard]] ID3D12CommandQueue* queue() const { return queue_.get(); }
  /// The errors that the debug layer has found so far, one to a line.
  [[nodiscard]] std::string faults() const;

  [[nodiscard]] const d3d12::AllocatorDesc& allocator_desc() const { return desc_; }
  [[nodiscard]] d3d12::Allocator create_allocator() const { return unwrap(d3d12::Allocator::create(desc_)); }

 private:
  Adapter adapter_;
  Com<ID3D12Device> device_;
  Com<ID3D12CommandQueue> queue_;
  Com<ID3D12InfoQueue> messages_;
  d3d12::AllocatorDesc desc_;
};

}  // namespace pave::tool::direct3d
