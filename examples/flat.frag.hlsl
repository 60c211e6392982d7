#include "tile.hlsli"

float4 main(Corner input) : SV_Target { return input.colour; }
