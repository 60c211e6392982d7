// Blends this frame with those before it. A new history may hold anything, even NaNs.

#include "frame.hlsli"

Texture2D<float4> lit : register(t0);
Texture2D<float4> history : register(t1);

float4 main(float4 on_screen : SV_Position) : SV_Target {
  float2 uv = on_screen.xy / float2(size);
  float4 colour = lit.SampleLevel(nearest, uv, 0);
  if (has_history != 0u) colour = lerp(colour, history.SampleLevel(nearest, uv, 0), 0.25);
  return colour;
}
