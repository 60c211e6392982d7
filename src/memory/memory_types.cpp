#include "memory/memory_types.h"

#include <algorithm>
#include <tuple>

namespace pave::core {
namespace {

/// Whether all heaps are the same physical memory. An integrated part may still call one small carve-out
/// device-local, and expect everything else to go to the host heap.
bool is_unified(const DeviceTraits& device) {
  constexpr uint64_t largest_carve_out = 512_MiB;
  const std::span heaps(device.heaps, device.heap_count);
  return std::ranges::all_of(heaps, &MemoryHeap::device_local) ||
         std::ranges::none_of(
             heaps, [](MemoryHeap heap) { return heap.device_local && heap.size > largest_carve_out; });
}

bool suits(const MemoryType& type, Intent intent) {
  return !type.special && (intent == Intent::device || (type.mappable && type.coherent));
}

/// Lower is better, and the first difference decides.
std::tuple<bool, bool> cost(const MemoryType& type, Intent intent) {
  switch (intent) {
    case Intent::upload: return {type.device_local, type.cached};
    case Intent::readback: return {!type.cached, type.device_local};
    case Intent::device: break;
  }
  return {!type.device_local, type.mappable};
}

}  // namespace

TypeOrder order_types(const DeviceTraits& device, uint32_t type_bits, const Placement& placement) {
  const auto key = [&](uint8_t index) {
    const MemoryType& type = device.types[index];
    return std::tuple(cost(type, placement.intent), ~device.heaps[type.heap].size, index);
  };
  TypeOrder order;
  for (uint8_t index = 0; index < device.type_count; ++index) {
    const MemoryType& type = device.types[index];
    if ((type_bits >> index & 1) == 0 || !suits(type, placement.intent)) continue;
    uint8_t* const end = order.types + order.count;
    uint8_t* rival =
        std::find_if(order.types, end, [&](uint8_t other) { return device.types[other].heap == type.heap; });
    if (rival == end) {
      order.types[order.count++] = index;
    } else if (key(index) < key(*rival)) {
      *rival = index;
    }
  }
  std::ranges::sort(std::span(order.types, order.count), {}, key);
  if (placement.no_spill && !is_unified(device)) order.count = std::min(order.count, 1u);
  return order;
}

}  // namespace pave::core
