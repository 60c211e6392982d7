// The shader's side of pave::vk::Array. The elements are a plain array. `table` is an array of uint over the
// array's table(), however you bind it. These are macros, so that one shader can use several arrays, and may
// evaluate an argument more than once.

#ifndef PAVE_ARRAY_GLSL
#define PAVE_ARRAY_GLSL

// Live and freed slots together, as of the last update.
#define pave_array_size(table) (table[0])

// Any index may be asked about. After the size comes a bit for each slot, which is set if it has been freed.
#define pave_array_is_live(table, index) ((index) < table[0] && (table[1u + (index) / 32u] >> (index) % 32u & 1u) == 0u)

#endif
