#extension GL_EXT_ray_tracing : require

// As in scene.h.
struct Hit {
  uint instance;
  uint triangle;
  float depth;
};
