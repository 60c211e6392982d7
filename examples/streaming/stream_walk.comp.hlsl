// Each thread stands for one cluster near the camera. It walks down to it from the root by the references stored
// in the pages, asks for as much as it could not reach, and checks every word of it.

StructuredBuffer<uint4> pages : register(t0);
StructuredBuffer<uint> table : register(t1);
RWStructuredBuffer<uint> feedback : register(u1);
RWStructuredBuffer<uint> reached : register(u2);
RWStructuredBuffer<uint> wrong : register(u3);
RWStructuredBuffer<uint> missing : register(u4);

cbuffer Arguments : register(b0) {
  float2 camera_at;
  uint root_offset;
  uint depth;
};

#define PAVE_STREAMING_TABLE table
#define PAVE_STREAMING_FEEDBACK feedback
#include "pave/shaders/streaming.hlsli"

static const uint window = 52;
static const float reach = 12.0;  // a cluster this near the camera, in its own widths, gives way to its children

uint pick(uint4 quad, uint2 side) {
  uint2 row = side.y ? quad.zw : quad.xy;
  return side.x ? row.y : row.x;
}

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  uint level = id.x / (window * window);
  float2 camera = camera_at * float(1u << level);
  uint2 cell = uint2(camera) + uint2(id.x % window, id.x / window % window) - window / 2;
  float away = distance(float2(cell / 2) + 0.5, camera / 2.0);
  if (level > depth || (cell.x | cell.y) >> level != 0 || away > reach) return;

  uint page = 0;
  uint offset = root_offset;
  uint below = level;
  [loop] for (; below > 0; --below) {
    if (!pave_is_resident(page)) break;
    uint2 side = cell >> (below - 1) & 1;
    page = pick(pages[offset + 1], side);
    offset = pick(pages[offset + 2], side);
  }
  pave_request_page(page, (depth - level + below) * 16 + uint(reach - away));
  if (!pave_is_resident(page)) {
    InterlockedAdd(missing[0], 1u);
    return;
  }

  uint4 header = pages[offset];
  uint4 difference = uint4(header.x ^ page, header.y < 128 || header.y > 384, 0, 0);
  [loop] for (uint i = 3; i < min(header.y, 384u); ++i) {
    uint4 bits = (page * 2048 + i * 4 + uint4(0, 1, 2, 3)) * 0x9E3779B1u;
    difference |= pages[offset + i] ^ bits ^ bits >> 15;
  }
  InterlockedAdd(reached[0], 1u);
  if (any(difference)) InterlockedAdd(wrong[0], 1u);
}
