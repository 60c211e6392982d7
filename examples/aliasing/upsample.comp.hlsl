// Spreads a level of the bloom over the next larger one.

#include "frame.hlsli"

Texture2D<float4> coarse : register(t0);
Texture2D<float4> fine : register(t1);
RWTexture2D<float4> result : register(u0);

[numthreads(8, 8, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  uint2 pixel = thread.xy;
  if (pixel.x >= size.x || pixel.y >= size.y) return;
  float2 uv = (float2(pixel) + 0.5) / float2(size);
  float4 sum = float4(0.0, 0.0, 0.0, 0.0);
  [loop] for (uint i = 0u; i < 9u; ++i)
    sum += coarse.SampleLevel(nearest, uv + 1.5 * (float2(i % 3u, i / 3u) - 1.0) / float2(size), 0);
  result[pixel] = lerp(sum / 9.0, fine.SampleLevel(nearest, uv, 0), 0.3);
}
