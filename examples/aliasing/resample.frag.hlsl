// Copies an image to one of the same size, or averages it into one of half the size.

#include "frame.hlsli"

Texture2D<float4> source : register(t0);

float4 main(float4 on_screen : SV_Position) : SV_Target {
  float2 uv = on_screen.xy / float2(size);
  float4 sum = float4(0.0, 0.0, 0.0, 0.0);
  [loop] for (uint i = 0u; i < 4u; ++i)
    sum += source.SampleLevel(nearest, uv + 0.5 * (corner_of(i) - 0.5) / float2(size), 0);
  return 0.25 * sum;
}
