// What every pass is given. The camera looks straight down on a floor: a point is where it lies on the
// screen, from 0 to 1, and its depth.
//
// The shaders mark each loop as one, since vkd3d-compiler takes minutes to unroll a long one.

cbuffer Constants : register(b0) {
  uint2 size;  // of the pass's output
  float time;
  uint has_history;
};
SamplerState nearest : register(s0);

static const uint light_count = 32u;
static const float light_reach = 0.2;
static const uint tile_side = 8u;

// Three numbers from 0 to 1.
float3 scatter(uint seed) { return frac(float(seed) * float3(0.8191725, 0.6710436, 0.5497005)); }

float3 light_position(uint light) { return frac(scatter(light + 500u) + float3(0.0, 0.02 * time, 0.0)); }

// Where a point lies in the shadow map.
float3 from_the_sun(float3 p) { return float3(0.1 + 0.8 * p.xy + 0.08 * (0.5 - p.z), p.z); }

// A corner of a strip of four vertices.
float2 corner_of(uint vertex) { return float2(vertex & 1u, vertex >> 1); }

float4 to_clip(float3 p) { return float4(2.0 * p.x - 1.0, 1.0 - 2.0 * p.y, p.z, 1.0); }

// Plate 0 is the floor, and the others drift above it at a slant.
float2 slope_of(uint plate) { return plate == 0u ? float2(0.0, 0.0) : scatter(plate * 7u).xy - 0.5; }

float3 plate_corner(uint plate, uint vertex) {
  if (plate == 0u) return float3(corner_of(vertex), 0.95);
  float3 centre = scatter(plate) * float3(1.0, 1.0, 0.7) + float3(0.02 * sin(time + float(plate)), 0.0, 0.15);
  float2 offset = 0.08 * (corner_of(vertex) - 0.5);
  return centre + float3(offset, dot(offset, slope_of(plate)));
}

// What the G-buffer's vertex shader hands to its pixel shader.
struct Corner {
  float4 position : SV_Position;
  nointerpolation uint plate : PLATE;
};
