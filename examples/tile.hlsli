// What the vertex shader hands to the pixel shader.

struct Corner {
  float4 position : SV_Position;
  nointerpolation float4 colour : COLOUR;
};
