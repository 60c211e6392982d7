#version 450

// A square of one colour, from a strip of four vertices.

layout(binding = 0) uniform Constants {
  vec2 corner;  // from 0 to 1 across the image
  float side;
  uint rgba;
};

layout(location = 0) flat out vec4 colour;

void main() {
  vec2 position = corner + side * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
  gl_Position = vec4(position * 2.0 - 1.0, 0.0, 1.0);
  colour = unpackUnorm4x8(rgba);
}
