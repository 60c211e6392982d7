// Adds the bloom, and brings the result into the range of a display.

#include "frame.hlsli"

Texture2D<float4> scene : register(t0);
Texture2D<float4> bloom : register(t1);

float4 main(float4 on_screen : SV_Position) : SV_Target {
  float2 uv = on_screen.xy / float2(size);
  float3 colour = scene.SampleLevel(nearest, uv, 0).rgb + 0.4 * bloom.SampleLevel(nearest, uv, 0).rgb;
  return float4(sqrt(colour / (1.0 + colour)), 1.0);
}
