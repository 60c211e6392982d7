// Fills the G-buffer.

#include "frame.hlsli"

struct Surface {
  float4 albedo : SV_Target0;
  float4 normal : SV_Target1;
  float4 emission : SV_Target2;
};

Surface main(Corner input) {
  Surface result;
  uint2 square = uint2(input.position.xy) / 16u;
  float check = float((square.x ^ square.y) & 1u);
  result.albedo = float4((0.2 + 0.8 * scatter(input.plate * 3u + 1u)) * (0.8 + 0.2 * check), 1.0);
  result.normal = float4(normalize(float3(slope_of(input.plate), -1.0)), 0.0);
  result.emission = float4(scatter(input.plate) * (input.plate % 8u == 1u ? 1.0 : 0.02), 1.0);
  return result;
}
