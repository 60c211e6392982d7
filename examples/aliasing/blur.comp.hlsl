// Smooths the occlusion, though not across an edge in depth.

#include "frame.hlsli"

Texture2D<float4> noisy : register(t0);
Texture2D<float4> depth : register(t1);
RWTexture2D<float> result : register(u0);

[numthreads(8, 8, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  uint2 pixel = thread.xy;
  if (pixel.x >= size.x || pixel.y >= size.y) return;
  float2 uv = (float2(pixel) + 0.5) / float2(size);
  float z = depth.SampleLevel(nearest, uv, 0).x;
  float2 sum = float2(0.0, 0.0);
  [loop] for (uint i = 0u; i < 9u; ++i) {
    float2 tap = uv + (float2(i % 3u, i / 3u) - 1.0) / float2(size);
    float weight = 1.0 / (0.01 + abs(depth.SampleLevel(nearest, tap, 0).x - z));
    sum += weight * float2(noisy.SampleLevel(nearest, tap, 0).x, 1.0);
  }
  result[pixel] = sum.x / sum.y;
}
