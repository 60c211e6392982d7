// Uses both libraries, and links without a Vulkan loader.

#define VK_NO_PROTOTYPES
#include <pave/range_allocator.h>
#include <pave/vulkan.h>

int main() {
  auto ranges = pave::RangeAllocator::create({.capacity = 100}).value();
  const bool fills = ranges.allocate(100) && !ranges.allocate(1);
  const auto gpu = pave::vk::Allocator::create({});
  return fills && !gpu && gpu.error().code() == pave::ErrorCode::invalid_argument ? 0 : 1;
}
