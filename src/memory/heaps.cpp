#include "memory/heaps.h"

#include <algorithm>

#include "algorithms/arithmetic.h"
#include "algorithms/host.h"

namespace pave::core {
namespace {

/// Reading budgets is a system call on most drivers, so it is done only after this many frames and
/// allocations, and whenever a heap looks full.
constexpr uint32_t budget_lifetime = 32;

uint64_t default_budget(uint64_t heap_size) { return heap_size / 5 * 4; }

Error no_type(const BlockRequest& request) {
  return {ErrorCode::unsupported, "none of the resource's memory types (mask {x}) suits its intent",
          request.type_bits};
}

}  // namespace

Heaps::Heaps(Backend& backend, Pressure& pressure, const Limits& limits)
    : backend_(backend),
      device_(backend.traits()),
      pressure_(pressure),
      max_count_(std::min(device_.max_allocation_count, limits.allocation_count)) {
  for (uint32_t i = 0; i < device_.heap_count; ++i) {
    const uint64_t size = device_.heaps[i].size;
    const uint64_t cap = i < limits.heap_bytes.size() ? limits.heap_bytes[i] : 0;
    heaps_[i].limit = cap > 0 ? std::min(cap, size) : size;
    heaps_[i].budget = default_budget(size);
  }
  read_budgets();
}

Result<Block> Heaps::allocate(const BlockRequest& request) {
  PAVE_TRY(check_allocation_size(request.size));
  if (lost_)
    return Error(ErrorCode::device_lost, "{size} cannot be allocated: the device is lost", request.size);
  const TypeOrder order = order_types(device_, request.type_bits, request.placement);
  if (order.count == 0) return no_type(request);

  std::unique_lock lock(mutex_);
  const bool stale = ++budget_age_ > budget_lifetime;
  lock.unlock();
  if (stale) read_budgets();

  Result<Block> block = allocate_from(order.types[0], request, Ceiling::budget);
  if (block || !is_shortage(block.error())) return block;
  relieve();

  // The error to return is the first heap's, since that is where the caller wanted the memory.
  uint32_t refused_by_driver = 0;
  for (const Ceiling ceiling : {Ceiling::budget, Ceiling::limit}) {
    if (ceiling == Ceiling::limit && request.placement.within_budget) break;
    for (const uint8_t type : order) {
      if (refused_by_driver >> type & 1) continue;
      Result<Block> attempt = allocate_from(type, request, ceiling);
      if (attempt || !is_shortage(attempt.error())) return attempt;
      if (attempt.error().native() != 0) refused_by_driver |= 1u << type;
      if (type == order.types[0]) block = attempt;
    }
  }
  return block;
}

void Heaps::free(const Block& block) {
  backend_.free_memory(block.memory.handle);
  const std::scoped_lock lock(mutex_);
  Heap& heap = heaps_[device_.types[block.type].heap];
  heap.held -= block.size;
  heap.booked -= block.size;
  held_ -= block.size;
  --count_;
}

Result<> Heaps::check_allocation_size(uint64_t size) const {
  if (size <= device_.max_allocation_size) return {};
  return Error(ErrorCode::limit_exceeded, "{size} is more than the device allows in one allocation, {size}",
               size, device_.max_allocation_size);
}

Result<> Heaps::check_room(const BlockRequest& request) const {
  const TypeOrder order = order_types(device_, request.type_bits, request.placement);
  if (order.count == 0) return no_type(request);
  const std::scoped_lock lock(mutex_);
  uint64_t room = 0;
  for (const uint8_t type : order) {
    room +=
        room_in(device_.types[type].heap, request.placement.within_budget ? Ceiling::budget : Ceiling::limit);
  }
  return request.size <= room ? Result<>() : no_room(device_.types[order.types[0]].heap, request.size);
}

void Heaps::relieve() {
  pressure_.relieve();
  read_budgets();
}

uint64_t Heaps::size_to_spare_allocations(const BlockRequest& request, uint64_t expected) const {
  const TypeOrder order = order_types(device_, request.type_bits, request.placement);
  const std::scoped_lock lock(mutex_);
  if (count_ < max_count_ / 4) return 0;
  uint64_t room = 0;
  for (const uint8_t type : order) room += room_in(device_.types[type].heap, Ceiling::limit);
  // Half of what is left stays for other uses.
  return divide_up(std::min(expected, room), std::max((max_count_ - count_) / 2, 1u));
}

void Heaps::expire_budgets() {
  const std::scoped_lock lock(mutex_);
  budget_age_ = std::min(budget_age_ + 1, budget_lifetime);
}

Budgets Heaps::budgets() {
  read_budgets();
  const std::scoped_lock lock(mutex_);
  Budgets budgets{.heap_count = device_.heap_count};
  for (uint32_t i = 0; i < device_.heap_count; ++i) {
    const Heap& heap = heaps_[i];
    budgets.heaps[i] = {.size = device_.heaps[i].size,
                        .budget = std::min(heap.budget, heap.limit + heap.foreign),
                        .usage = heap.usage(),
                        .held = heap.held,
                        .device_local = device_.heaps[i].device_local};
  }
  return budgets;
}

void Heaps::add_to(AllocatorStatistics& statistics) const {
  const std::scoped_lock lock(mutex_);
  statistics.held_bytes = held_;
  statistics.peak_held_bytes = peak_held_;
  statistics.allocation_count = count_;
}

Result<Block> Heaps::allocate_from(uint32_t type, const BlockRequest& request, Ceiling ceiling) {
  const uint32_t heap_index = device_.types[type].heap;
  PAVE_TRY(book(heap_index, request.size, ceiling));
  const Result<Memory> memory =
      backend_.allocate_memory({.type = type,
                                .size = request.size,
                                .mapped = request.placement.intent != Intent::device,
                                .dedicated_buffer = request.dedicated_buffer});
  const std::scoped_lock lock(mutex_);
  Heap& heap = heaps_[heap_index];
  if (!memory) {
    heap.booked -= request.size;
    --count_;
    return Error(memory.error())
        .append("{size} wanted from heap {}, of which Pave holds {size}", request.size, heap_index,
                heap.held);
  }
  heap.held += request.size;
  held_ += request.size;
  peak_held_ = std::max(peak_held_, held_);
  return Block{*memory, request.size, type};
}

uint64_t Heaps::room_in(uint32_t heap_index, Ceiling ceiling) const {
  const Heap& heap = heaps_[heap_index];
  const uint64_t room = heap.limit - heap.booked;
  return ceiling == Ceiling::limit ? room : std::min(room, saturating_sub(heap.budget, heap.usage()));
}

Error Heaps::no_room(uint32_t heap_index, uint64_t size) const {
  const Heap& heap = heaps_[heap_index];
  if (size > room_in(heap_index, Ceiling::limit)) {
    return {ErrorCode::out_of_device_memory,
            "out of device memory: {size} wanted from heap {}, which holds {size} of its limit of {size}",
            size,
            heap_index,
            heap.booked,
            heap.limit};
  }
  return {ErrorCode::out_of_device_memory,
          "out of device memory: {size} wanted from heap {}, which uses {size} of its budget of {size}",
          size,
          heap_index,
          heap.usage(),
          heap.budget};
}

Result<> Heaps::book(uint32_t heap_index, uint64_t size, Ceiling ceiling) {
  const std::scoped_lock lock(mutex_);
  if (count_ >= max_count_) {
    return Error(ErrorCode::limit_exceeded, "all {} driver allocations are in use", max_count_);
  }
  if (size > room_in(heap_index, ceiling)) return no_room(heap_index, size);
  heaps_[heap_index].booked += size;
  ++count_;
  return {};
}

void Heaps::read_budgets() {
  HeapReport reports[Budgets::max_heaps];
  const bool reported = backend_.query_budget({reports, device_.heap_count});
  const std::scoped_lock lock(mutex_);
  budget_age_ = 0;
  for (uint32_t i = 0; reported && i < device_.heap_count; ++i) {
    // Some drivers report no budget, one larger than the heap, or no usage.
    const uint64_t size = device_.heaps[i].size;
    heaps_[i].budget = reports[i].budget == 0 ? default_budget(size) : std::min(reports[i].budget, size);
    heaps_[i].foreign = std::min(saturating_sub(reports[i].usage, heaps_[i].held), size);
  }
}

}  // namespace pave::core
