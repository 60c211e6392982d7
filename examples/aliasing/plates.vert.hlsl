// The plates as the camera sees them.

#include "frame.hlsli"

Corner main(uint vertex : SV_VertexID, uint plate : SV_InstanceID) {
  Corner result;
  result.position = to_clip(plate_corner(plate, vertex));
  result.plate = plate;
  return result;
}
