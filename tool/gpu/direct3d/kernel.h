#pragma once

#include <span>

#include "gpu/direct3d/descriptors.h"
#include "gpu/operands.h"
#include "gpu/shader.h"

namespace pave::tool::direct3d {

/// A compute shader. Its operands are root views. Beside them it can have one `RWStructuredBuffer<uint>` at
/// u0, through a descriptor.
class Kernel {
 public:
  using Operands = tool::Operands<d3d12::Api>;
  static constexpr uint32_t max_bindings = 64;

  Kernel(const Device& device, const Shader& shader);

  /// Writes a descriptor for later dispatches. Work in flight may use only the last `max_bindings` of them.
  void bind(ID3D12Resource* buffer, uint64_t offset, uint64_t size);

  /// Records the dispatch, between barriers that take its buffers from the common state and back.
  template <class Arguments>
  void dispatch(d3d12::CommandList commands, uint32_t groups, const Arguments& arguments,
                const Operands& operands = {}) const {
    static_assert(sizeof(Arguments) <= Operands::max_argument_bytes && sizeof(Arguments) % 4 == 0);
    record(commands.list, groups, std::as_bytes(std::span(&arguments, 1)), operands);
  }

 private:
  void record(ID3D12GraphicsCommandList* commands, uint32_t groups, std::span<const std::byte> arguments,
              const Operands& operands) const;

  ID3D12Device* device_;
  Com<ID3D12RootSignature> signature_;
  Com<ID3D12PipelineState> pipeline_;
  Descriptors descriptors_;
  uint32_t current_ = 0;
  ID3D12Resource* described_ = nullptr;
};

}  // namespace pave::tool::direct3d
