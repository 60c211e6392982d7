// The plates as the sun sees them.

#include "frame.hlsli"

float4 main(uint vertex : SV_VertexID, uint plate : SV_InstanceID) : SV_Position {
  return to_clip(from_the_sun(plate_corner(plate, vertex)));
}
