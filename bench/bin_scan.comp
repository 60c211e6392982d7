#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_GOOGLE_include_directive : require

// Turns the baseline's totals into a table like Pave's, and clears them for the next time.

layout(local_size_x = 256) in;

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Table { uint at[]; };
layout(push_constant) uniform Arguments {
  layout(offset = 16) Table table;
  layout(offset = 40) Table totals;
};

#define PAVE_BIN_TABLE table.at
#include "pave/shaders/bins.glsl"

shared uint sums[256];

void main() {
  uint bin = gl_LocalInvocationID.x;
  uint word = pave_bin_word(bin);
  uint total = totals.at[word];
  totals.at[word] = 0u;
  uint sum = total;
  for (uint step = 1u; step < 256u; step *= 2u) {
    sums[bin] = sum;
    barrier();
    if (bin >= step) sum += sums[bin - step];
    barrier();
  }
  table.at[word] = table.at[word + 32u] = 0u;
  table.at[word + 64u] = sum - total;
  table.at[word + 96u] = total;
}
