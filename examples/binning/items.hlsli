// The items that the shaders make, as in items.h.

struct Scene {
  uint kind_count;
  uint skew;
  uint shift;
  uint seed;
};

uint mix_bits(uint bits) {
  bits = (bits ^ (bits >> 16)) * 0x7FEB352Du;
  bits = (bits ^ (bits >> 15)) * 0x846CA68Bu;
  return bits ^ (bits >> 16);
}

// Its kind is x.
uint4 make_item(Scene scene, uint id) {
  uint bits = mix_bits(id + scene.seed * 0x9E3779B9u);
  uint even = bits >> 16;
  uint square = even * even >> 16;
  uint cube = square * even >> 16;
  uint place = (square * (256u - scene.skew) + cube * scene.skew) >> 8;
  uint kind = ((place * scene.kind_count >> 16) + scene.shift) & (scene.kind_count - 1u);
  return uint4(kind, id, bits, ~id);
}

uint checksum(uint4 item) { return mix_bits(item.x + mix_bits(item.y ^ item.z)) + item.w; }
