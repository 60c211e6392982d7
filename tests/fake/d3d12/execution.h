#pragma once

#include "fake/d3d12/aliasing.h"
#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

constexpr Scope shader_write{D3D12_BARRIER_SYNC_COMPUTE_SHADING, D3D12_BARRIER_ACCESS_UNORDERED_ACCESS};
constexpr Scope shader_read{D3D12_BARRIER_SYNC_COMPUTE_SHADING, D3D12_BARRIER_ACCESS_SHADER_RESOURCE};

struct CopyRegion {
  Slice from;
  Slice to;
};

/// The run of one batch. It moves tags and bytes through the bindings of the moment, and checks each access
/// against those of other queues. Within a queue, there are only resource states and aliases to check.
class Execution {
 public:
  Execution(Gpu& device, Batch& batch);

  /// Runs each as one event, and then lets states decay.
  void run(const std::vector<Command>& commands);
  /// Returns the batch's last event.
  Stamp finish();

  // What commands are made of.

  void write(const Slice& slice, uint64_t tag, Scope scope = shader_write);
  void expect(const Slice& slice, uint64_t tag, Scope scope = shader_read);
  void expect_bytes(const Slice& slice, std::span<const std::byte> bytes, Scope scope = shader_read);
  void stray(const Slice& slice, bool writes);
  void copy(const std::vector<CopyRegion>& regions);
  /// A write of undefined contents.
  void discard(const Slice& slice);
  /// Checks the order of a use, which may change its state. Null if the texture is gone.
  Subresource* use(Resource& texture, uint32_t index, bool changes_state);

  Gpu& gpu;
  Aliasing aliasing;

 private:
  void translate(const Slice& slice, auto&& function);
  void read_tags(const Slice& slice, auto&& function);
  void write_tag(const Slice& slice, const Tag& tag);
  /// With no bytes, it stores garbage.
  void store(const Slice& slice, std::span<const std::byte> bytes);
  void check_order(const Access& earlier, const Resource& resource, uint64_t offset);

  Queue& queue_;
  Clock& clock_;
  Stamp stamp_;
  std::vector<std::pair<Resource*, Subresource*>> used_;
};

/// The real bytes that the device reads there now: garbage where nothing is mapped.
std::vector<std::byte> load(const Slice& slice);

}  // namespace pave::fake::d3d12
