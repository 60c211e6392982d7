#include "memory/memory_types.h"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

namespace pave {

const char* to_string(Intent intent) {
  switch (intent) {
    case Intent::device: return "device";
    case Intent::upload: return "upload";
    case Intent::readback: return "readback";
    case Intent::dynamic: return "dynamic";
    case Intent::transient: return "transient";
  }
  return "unknown";
}

namespace core {
namespace {

/// The most that a carve-out of unified memory, or a BAR that cannot be resized, amounts to.
constexpr uint64_t small_heap = 512_MiB;

/// Whether all heaps are the same physical memory. An integrated part may still call one small carve-out
/// device-local, and expect everything else to go to the host heap.
bool is_unified(const DeviceTraits& device) {
  const std::span heaps(device.heaps, device.heap_count);
  return std::ranges::all_of(heaps, &MemoryHeap::device_local) ||
         std::ranges::none_of(heaps,
                              [](MemoryHeap heap) { return heap.device_local && heap.size > small_heap; });
}

}  // namespace

MemoryTypes::MemoryTypes(const DeviceTraits& device) : device_(device), unified_(is_unified(device)) {
  for (size_t intent = 0; intent < intent_count; ++intent)
    ordinary_[intent] = rank(UINT32_MAX, {static_cast<Intent>(intent)});
}

uint32_t MemoryTypes::best_by_flags(uint32_t type_bits, Placement placement) const {
  const TypeOrder all = rank(type_bits, placement);
  return all.count > 0 ? all.types[0] : none;
}

TypeOrder MemoryTypes::order(uint32_t type_bits, const Placement& placement) const {
  TypeOrder order;
  uint32_t heaps_seen = 0;
  for (const uint8_t type : rank(type_bits, placement)) {
    const uint32_t heap = 1u << device_.types[type].heap;
    if (!(heaps_seen & heap)) order.types[order.count++] = type;
    heaps_seen |= heap;
  }
  if (placement.no_spill && !unified_) order.count = std::min(order.count, 1u);
  return order;
}

bool MemoryTypes::suits(uint32_t index, const Placement& placement) const {
  const MemoryType& type = device_.types[index];
  if ((type.native_flags & placement.required) != placement.required) return false;
  // What needs a feature of its own must be asked for by name.
  if (type.special_flags & ~placement.required) return false;
  if (placement.required == 0 && !(type.intents & bit_of(placement.intent))) return false;
  if (type.lazy && placement.intent != Intent::transient) return false;
  if (!is_for_host(placement.intent)) return true;
  return type.mappable && (type.coherent || !placement.coherent);
}

/// Whether the type is a small window through which the host sees some of the device's memory.
bool MemoryTypes::is_window(uint32_t index) const {
  const MemoryType& type = device_.types[index];
  return type.device_local && type.mappable && device_.heaps[type.heap].size <= small_heap;
}

TypeOrder MemoryTypes::rank(uint32_t type_bits, const Placement& placement) const {
  // Lower is better, and the first difference decides.
  const auto cost = [&](uint8_t index) -> std::array<bool, 3> {
    const MemoryType& type = device_.types[index];
    const bool is_far = !type.device_local || is_window(index);  // a window is kept for dynamic data
    switch (placement.intent) {
      case Intent::upload: return {type.device_local, !type.coherent, type.cached};
      case Intent::readback: return {!type.cached, type.device_local, !type.coherent};
      case Intent::dynamic: return {!type.device_local, !type.coherent, type.cached};
      case Intent::transient: return {!type.lazy, is_far, type.mappable};
      case Intent::device: break;
    }
    return {is_far, type.mappable, type.cached};
  };
  const auto key = [&](uint8_t index) {
    const MemoryType& type = device_.types[index];
    return std::tuple(std::popcount(placement.preferred & ~type.native_flags), cost(index),
                      ~device_.heaps[type.heap].size, index);
  };

  TypeOrder order;
  for (uint32_t type = 0; type < device_.type_count; ++type) {
    if ((type_bits >> type & 1) && suits(type, placement))
      order.types[order.count++] = static_cast<uint8_t>(type);
  }
  std::ranges::sort(std::span(order.types, order.count), {}, key);
  return order;
}

Result<TypeChoice> MemoryTypes::choose(uint32_t type_bits, const Placement& placement) const {
  const uint32_t type = best(type_bits, placement);
  if (type == none) return refusal(type_bits, placement);
  return TypeChoice{type, device_.types[type].heap, reason(type, placement)};
}

const char* MemoryTypes::reason(uint32_t index, const Placement& placement) const {
  const MemoryType& type = device_.types[index];
  if (placement.required | placement.preferred)
    return "the best for the intent among those with the flags asked for";
  switch (placement.intent) {
    case Intent::upload:
      if (!type.device_local) return "host memory, which leaves the device's own for resources";
      return unified_ ? "mappable, and all memory is unified" : "the only mappable memory that it may use";
    case Intent::readback:
      return type.cached ? "cached, so the host reads it at full speed" : "no mappable type is cached";
    case Intent::dynamic:
      if (!type.device_local) return "the host cannot map any of the device's memory";
      if (is_window(index)) return "a small window into the device's memory, which spills when it is full";
      return unified_ ? "mappable, and all memory is unified"
                      : "the device's memory, mappable through a resizable BAR";
    case Intent::transient:
      if (type.lazy) return "lazily allocated, so attachments that stay on chip take no memory";
      return "no type is lazily allocated, so it is as for the device";
    case Intent::device: break;
  }
  if (!type.device_local) return "no device-local type is allowed";
  return type.mappable ? "device-local, and every such type is mappable"
                       : "device-local, and hidden from the host";
}

Error MemoryTypes::refusal(uint32_t type_bits, const Placement& placement) {
  return {ErrorCode::unsupported,
          "no memory type in the mask {x} has the required flags {x} and suits the intent {text} (protected "
          "and other "
          "special types need their flag required, and lazily allocated ones the intent transient)",
          type_bits, placement.required, to_string(placement.intent)};
}

}  // namespace core
}  // namespace pave
