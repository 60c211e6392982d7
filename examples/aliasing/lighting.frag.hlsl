// Lights the G-buffer with the sky, the sun and the lights of its tile.

#include "frame.hlsli"

Texture2D<float4> albedo : register(t0);
Texture2D<float4> normals : register(t1);
Texture2D<float4> emission : register(t2);
Texture2D<float4> depth : register(t3);
Texture2D<float4> shadow_map : register(t4);
Texture2D<float4> occlusion : register(t5);
StructuredBuffer<uint> lights : register(t6);

float4 main(float4 on_screen : SV_Position) : SV_Target {
  float2 pixel = on_screen.xy;
  float2 uv = pixel / float2(size);
  float3 position = float3(uv, depth.SampleLevel(nearest, uv, 0).x);
  float3 normal = normals.SampleLevel(nearest, uv, 0).xyz;
  float3 in_map = from_the_sun(position);
  float sun = step(in_map.z - 0.01, shadow_map.SampleLevel(nearest, in_map.xy, 0).x) * -normal.z;
  float sky = occlusion.SampleLevel(nearest, uv, 0).x;
  float3 light = float3(0.2, 0.25, 0.35) * sky + float3(0.6, 0.5, 0.4) * sun;

  uint2 tile = uint2(pixel) / tile_side;
  uint list = lights[tile.y * (size.x / tile_side) + tile.x];
  [loop] for (uint i = 0u; i < light_count && (list >> i) != 0u; ++i) {
    float strength = max(1.0 - distance(light_position(i), position) / light_reach, 0.0);
    light += 4.0 * scatter(i) * strength * float((list >> i) & 1u);
  }
  float3 glow = 6.0 * emission.SampleLevel(nearest, uv, 0).rgb;
  return float4(albedo.SampleLevel(nearest, uv, 0).rgb * light + glow, 1.0);
}
