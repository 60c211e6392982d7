#pragma once

// The items that the shaders make, and what they should come to in each bin.

#include <cstdint>
#include <vector>

namespace binning {

/// An item is four words, of which the first is its kind.
inline constexpr uint32_t item_size = 16;

/// A kind is the square (at a `skew` of 0) or the cube (at 256) of an even draw, so a few kinds get most
/// items. The commonest is `shift`.
struct Scene {
  uint32_t kind_count = 0;  ///< A power of two, up to 256.
  uint32_t skew = 0;
  uint32_t shift = 0;
  uint32_t seed = 0;
};

/// A bin's items, in whatever order.
struct Digest {
  uint32_t size = 0;
  uint32_t checksum = 0;

  friend bool operator==(const Digest&, const Digest&) = default;
};

inline uint32_t mix_bits(uint32_t bits) {
  bits = (bits ^ (bits >> 16)) * 0x7FEB352DU;
  bits = (bits ^ (bits >> 15)) * 0x846CA68BU;
  return bits ^ (bits >> 16);
}

inline std::vector<Digest> digests_on_cpu(const Scene& scene, uint32_t item_count) {
  std::vector<Digest> digests(scene.kind_count);
  for (uint32_t id = 0; id < item_count; ++id) {
    const uint32_t bits = mix_bits(id + scene.seed * 0x9E3779B9U);
    const uint32_t even = bits >> 16;
    const uint32_t square = even * even >> 16;
    const uint32_t cube = square * even >> 16;
    const uint32_t place = (square * (256 - scene.skew) + cube * scene.skew) >> 8;
    const uint32_t kind = ((place * scene.kind_count >> 16) + scene.shift) & (scene.kind_count - 1);
    Digest& digest = digests[kind];
    ++digest.size;
    digest.checksum += mix_bits(kind + mix_bits(id ^ bits)) + ~id;
  }
  return digests;
}

}  // namespace binning
