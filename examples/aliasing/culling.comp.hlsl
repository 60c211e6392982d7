// Lists the lights that reach each tile of the screen, as one bit for each.

#include "frame.hlsli"

Texture2D<float4> depth : register(t0);
RWStructuredBuffer<uint> lights : register(u0);

[numthreads(8, 8, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  uint2 pixel = thread.xy;
  if (pixel.x >= size.x || pixel.y >= size.y) return;
  float2 uv = (float2(pixel) + 0.5) / float2(size);
  float front = 1.0;
  float back = 0.0;
  [loop] for (uint i = 0u; i < 4u; ++i) {
    float z = depth.SampleLevel(nearest, uv + 0.9 * (corner_of(i) - 0.5) / float2(size), 0).x;
    front = min(front, z);
    back = max(back, z);
  }
  uint list = 0u;
  [loop] for (uint light = 0u; light < light_count; ++light) {
    float3 position = light_position(light);
    float3 closest = float3(uv, clamp(position.z, front, back));
    if (distance(position, closest) < light_reach + 0.02) list |= 1u << light;
  }
  lights[pixel.y * size.x + pixel.x] = list;
}
