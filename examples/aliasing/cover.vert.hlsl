// One quad over the whole target.

#include "frame.hlsli"

float4 main(uint vertex : SV_VertexID) : SV_Position { return to_clip(float3(corner_of(vertex), 0.0)); }
