// Ambient occlusion: how much of the sky a point sees, from a few noisy taps.

#include "frame.hlsli"

Texture2D<float4> depth : register(t0);
Texture2D<float4> normals : register(t1);
RWTexture2D<float> result : register(u0);

[numthreads(8, 8, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
  uint2 pixel = thread.xy;
  if (pixel.x >= size.x || pixel.y >= size.y) return;
  float2 uv = (float2(pixel) + 0.5) / float2(size);
  float z = depth.SampleLevel(nearest, uv, 0).x;
  float3 normal = normals.SampleLevel(nearest, uv, 0).xyz;
  float sky = 1.0;
  [loop] for (uint i = 0u; i < 4u; ++i) {
    float2 offset = 0.04 * (scatter(i + 4u * (pixel.x % 3u) + 12u * (pixel.y % 3u)).xy - 0.5);
    float3 towards = float3(offset, depth.SampleLevel(nearest, uv + offset, 0).x - z);
    sky -= 0.2 * clamp(8.0 * dot(normal, towards), 0.0, 1.0);
  }
  result[pixel] = sky;
}
