#include <pave/vulkan.h>

#include "techniques/array_handles.h"
#include "techniques/bins_handles.h"
#include "techniques/streamer_handles.h"
#include "vulkan/backend.h"

template class pave::BasicRawArray<pave::vk::Api>;
template class pave::BasicBins<pave::vk::Api>;
template class pave::BasicStreamer<pave::vk::Api>;
