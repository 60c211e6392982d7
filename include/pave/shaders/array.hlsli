// The shader's side of pave::d3d12::Array. The elements are a plain structured buffer. `table` is a
// StructuredBuffer<uint> over the array's table(). These are macros, so that one shader can use several arrays,
// and may evaluate an argument more than once.

#ifndef PAVE_ARRAY_HLSLI
#define PAVE_ARRAY_HLSLI

// Live and freed slots together, as of the last update.
#define pave_array_size(table) (table[0])

// Any index may be asked about. After the size comes a bit for each slot, which is set if it has been freed.
// Before HLSL 2021, && evaluates both its sides, hence the min.
#define pave_array_is_live(table, index) \
  ((index) < table[0] && (table[1 + min(index, table[0]) / 32] >> ((index) & 31) & 1) == 0)

#endif
