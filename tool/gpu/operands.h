#pragma once

#include <pave/arena.h>

#include <vector>

namespace pave::tool {

/// The slices that a compute shader reaches through their GPU addresses.
///
/// In GLSL the addresses start the push constants: the reads, then the writes, and then come the arguments.
/// In HLSL they are raw or structured buffers, the reads from t0 and the writes from u1; the arguments are
/// b0.
template <class Api>
struct Operands {
  static constexpr uint32_t max_reads = 2;
  static constexpr uint32_t max_writes = 4;
  static constexpr uint32_t max_argument_bytes = 80;

  std::vector<BasicSlice<Api>> reads;
  std::vector<BasicSlice<Api>> writes;
};

}  // namespace pave::tool
