// What every pass is given. The camera looks straight down on a floor: a point is where it lies on the
// screen, from 0 to 1, and its depth.

layout(push_constant) uniform Constants {
  uvec2 size;  // of the pass's output
  float time;
  uint has_history;
};

const uint light_count = 32u;
const float light_reach = 0.2;
const uint tile_side = 8u;

// Three numbers from 0 to 1.
vec3 scatter(uint seed) { return fract(float(seed) * vec3(0.8191725, 0.6710436, 0.5497005)); }

vec3 light_position(uint light) { return fract(scatter(light + 500u) + vec3(0.0, 0.02 * time, 0.0)); }

// Where a point lies in the shadow map.
vec3 from_the_sun(vec3 p) { return vec3(0.1 + 0.8 * p.xy + 0.08 * (0.5 - p.z), p.z); }

// A corner of a strip of four vertices.
vec2 corner_of(uint vertex) { return vec2(vertex & 1u, vertex >> 1); }

vec4 to_clip(vec3 p) { return vec4(2.0 * p.x - 1.0, 2.0 * p.y - 1.0, p.z, 1.0); }

// Plate 0 is the floor, and the others drift above it at a slant.
vec2 slope_of(uint plate) { return plate == 0u ? vec2(0.0, 0.0) : scatter(plate * 7u).xy - 0.5; }

vec3 plate_corner(uint plate, uint vertex) {
  if (plate == 0u) return vec3(corner_of(vertex), 0.95);
  vec3 centre = scatter(plate) * vec3(1.0, 1.0, 0.7) + vec3(0.02 * sin(time + float(plate)), 0.0, 0.15);
  vec2 offset = 0.08 * (corner_of(vertex) - 0.5);
  return centre + vec3(offset, dot(offset, slope_of(plate)));
}
