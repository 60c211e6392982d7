// A square of one colour, from a strip of four vertices.

#include "tile.hlsli"

cbuffer Constants : register(b0) {
  float2 corner;  // from 0 to 1 across the image
  float side;
  uint rgba;
};

Corner main(uint vertex : SV_VertexID) {
  float2 position = corner + side * float2(vertex & 1, vertex >> 1);
  Corner result;
  result.position = float4(position.x * 2 - 1, 1 - position.y * 2, 0, 1);
  result.colour = float4((rgba >> uint4(0, 8, 16, 24)) & 0xFF) / 255;
  return result;
}
