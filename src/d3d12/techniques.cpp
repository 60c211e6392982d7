#include <pave/d3d12.h>

#include "d3d12/backend.h"
#include "techniques/array_handles.h"
#include "techniques/bins_handles.h"
#include "techniques/streamer_handles.h"

template class pave::BasicRawArray<pave::d3d12::Api>;
template class pave::BasicBins<pave::d3d12::Api>;
template class pave::BasicStreamer<pave::d3d12::Api>;
