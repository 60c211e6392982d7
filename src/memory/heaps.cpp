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

}  // namespace

Heaps::Heaps(Backend& backend, const DeviceTraits& device, Pressure& pressure, const Limits& limits,
             const PressureListener& listener, const MemoryListener& events)
    : types(device),
      backend_(backend),
      device_(device),
      pressure_(pressure),
      listener_(listener),
      events_(events),
      max_count_(std::min(device_.max_allocation_count, limits.block_count)) {
  for (uint32_t i = 0; i < device_.heap_count; ++i) {
    const uint64_t size = device_.heaps[i].size;
    const uint64_t cap = i < limits.heap_bytes.size() ? limits.heap_bytes[i] : 0;
    heaps_[i].limit = cap > 0 ? std::min(cap, size) : size;
    heaps_[i].budget = default_budget(size);
  }
  read_budgets();
}

Result<Block> Heaps::allocate(const BlockRequest& request) {
  return escalate(request,
                  [&](uint32_t type, Ceiling ceiling) { return allocate_from(type, request, ceiling); });
}

void Heaps::free(const Block& block) {
  if (events_.freed) events_.freed(events_.user, event_of(block));
  backend_.free_memory(block.memory.handle);
  const std::scoped_lock lock(mutex_);
  Heap& heap = heaps_[device_.types[block.type].heap];
  block.evicted ? void(heap.evicted -= block.size) : heap.give_back(block.size);
  ++free_calls_;
  held_ -= block.size;
  --count_;
}

void Heaps::evict(Block& block) {
  if (block.evicted || !backend_.set_resident(block.memory.handle, false)) return;
  block.evicted = true;
  const std::scoped_lock lock(mutex_);
  Heap& heap = heaps_[device_.types[block.type].heap];
  heap.give_back(block.size);
  heap.evicted += block.size;
}

Result<> Heaps::make_resident(Block& block, Ceiling ceiling) {
  if (!block.evicted) return {};
  const uint32_t heap_index = device_.types[block.type].heap;
  PAVE_TRY(book(heap_index, block.size, ceiling, 0));
  const Result<> resident = backend_.set_resident(block.memory.handle, true);
  const std::scoped_lock lock(mutex_);
  Heap& heap = heaps_[heap_index];
  if (!resident) {
    heap.booked -= block.size;
    return resident;
  }
  block.evicted = false;
  heap.held += block.size;
  heap.evicted -= block.size;
  return {};
}

Result<> Heaps::check_allocation_size(uint64_t size) const {
  if (size <= device_.max_allocation_size) return {};
  return Error(ErrorCode::limit_exceeded, "{size} is more than the device allows in one allocation, {size}",
               size, device_.max_allocation_size);
}

uint64_t Heaps::room_for(uint32_t type, Ceiling ceiling) const {
  const std::scoped_lock lock(mutex_);
  return room_in(device_.types[type].heap, ceiling);
}

Result<> Heaps::check_room(uint32_t type, uint64_t size, Ceiling ceiling) const {
  const std::scoped_lock lock(mutex_);
  const uint32_t heap = device_.types[type].heap;
  return size <= room_in(heap, ceiling) ? Result<>() : no_room(heap, size);
}

Result<> Heaps::check_room(const BlockRequest& request) const {
  const TypeOrder order = types.order(request.type_bits, request.placement);
  if (order.count == 0) return MemoryTypes::refusal(request.type_bits, request.placement);
  const std::scoped_lock lock(mutex_);
  uint64_t room = 0;
  for (const uint8_t type : order) {
    room +=
        room_in(device_.types[type].heap, request.placement.within_budget ? Ceiling::budget : Ceiling::limit);
  }
  return request.size <= room ? Result<>() : no_room(device_.types[order.types[0]].heap, request.size);
}

Result<> Heaps::make_room(const BlockRequest& request) {
  const Result<> room = check_room(request);
  if (room || !is_shortage(room.error())) return room;
  relieve();
  if (!check_room(request)) warn(types.best(request.type_bits, request.placement), request.size);
  return check_room(request);
}

bool Heaps::has_allocations_to_spare() const {
  const std::scoped_lock lock(mutex_);
  return count_ < max_count_ / 4 * 3;
}

bool Heaps::warn(uint32_t type, uint64_t size) {
  if (!listener_.notify) return false;
  const uint32_t heap = device_.types[type].heap;
  listener_.notify(listener_.user, {heap, size, budgets().heaps[heap]});
  relieve();
  return true;
}

void Heaps::relieve() {
  pressure_.relieve();
  read_budgets();
}

uint64_t Heaps::size_to_spare_allocations(const BlockRequest& request, uint64_t expected) const {
  const TypeOrder order = types.order(request.type_bits, request.placement);
  const std::scoped_lock lock(mutex_);
  if (count_ < max_count_ / 4) return 0;
  uint64_t room = 0;
  for (const uint8_t type : order) room += room_in(device_.types[type].heap, Ceiling::limit);
  // Half of what is left stays for other uses.
  return divide_up(std::min(expected, room), std::max((max_count_ - count_) / 2, 1u));
}

void Heaps::expire_budgets() {
  if (budget_age_ < budget_lifetime) ++budget_age_;
}

Budgets Heaps::budgets() {
  read_budgets();
  const std::scoped_lock lock(mutex_);
  Budgets budgets{.heap_count = device_.heap_count};
  for (uint32_t i = 0; i < device_.heap_count; ++i) {
    const Heap& heap = heaps_[i];
    budgets.heaps[i] = {.size = device_.heaps[i].size,
                        .budget = heap.reported_budget(),
                        .usage = heap.usage(),
                        .held_bytes = heap.held,
                        .device_local = device_.heaps[i].device_local};
  }
  return budgets;
}

void Heaps::add_to(AllocatorStatistics& statistics) const {
  const std::scoped_lock lock(mutex_);
  statistics.held_bytes = held_;
  statistics.peak_held_bytes = peak_held_;
  for (const Heap& heap : heaps_) statistics.evicted_bytes += heap.evicted;
  statistics.block_count = count_;
  statistics.allocate_calls = allocate_calls_;
  statistics.free_calls = free_calls_;
}

void Heaps::describe(uint32_t heap_index, HeapStatistics& statistics) const {
  const std::scoped_lock lock(mutex_);
  const Heap& heap = heaps_[heap_index];
  statistics.held_bytes = heap.held + heap.evicted;
  statistics.peak_held_bytes = heap.peak_held;
  statistics.evicted_bytes = heap.evicted;
  statistics.budget = heap.reported_budget();
  statistics.usage = heap.usage();
}

Result<Block> Heaps::allocate_from(uint32_t type, const BlockRequest& request, Ceiling ceiling) {
  if (lost_)
    return Error(ErrorCode::device_lost, "{size} cannot be allocated: the device is lost", request.size)
        .with_native(loss_);
  const uint64_t size = round_up(
      request.size, request.particulars.native ? device_.particular_unit : device_.types[type].size_unit);
  PAVE_TRY(check_allocation_size(size));
  if (budget_age_ >= budget_lifetime) read_budgets();
  const uint32_t heap_index = device_.types[type].heap;
  PAVE_TRY(book(heap_index, size, ceiling, 1));
  const Result<Memory> memory = backend_.allocate_memory({.type = type,
                                                          .size = size,
                                                          .mapped = types.is_mapped(type, request.placement),
                                                          .priority = request.placement.priority,
                                                          .native_flags = request.placement.block_flags,
                                                          .sole_user = request.sole_user,
                                                          .particulars = request.particulars});
  std::unique_lock lock(mutex_);
  Heap& heap = heaps_[heap_index];
  ++allocate_calls_;
  if (!memory) {
    if (is_shortage(memory.error())) heap.trusted = std::min(heap.trusted, heap.booked - 1);
    heap.booked -= size;
    --count_;
    return Error(memory.error())
        .append("{size} wanted from heap {}, of which Pave holds {size}", size, heap_index, heap.held);
  }
  expire_budgets();
  heap.held += size;
  held_ += size;
  peak_held_ = std::max(peak_held_, held_);
  heap.peak_held = std::max(heap.peak_held, heap.held + heap.evicted);
  const Block block{*memory, size, type, false, allocate_calls_};
  lock.unlock();
  if (events_.allocated) events_.allocated(events_.user, event_of(block));
  return block;
}

uint64_t Heaps::room_in(uint32_t heap_index, Ceiling ceiling) const {
  const Heap& heap = heaps_[heap_index];
  uint64_t room = ceiling == Ceiling::none ? 0 : heap.limit - heap.booked;
  if (ceiling != Ceiling::limit) room = std::min(room, saturating_sub(heap.budget, heap.usage()));
  return ceiling == Ceiling::trusted ? std::min(room, saturating_sub(heap.trusted, heap.booked)) : room;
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

Result<> Heaps::book(uint32_t heap_index, uint64_t size, Ceiling ceiling, uint32_t blocks) {
  const std::scoped_lock lock(mutex_);
  if (blocks > max_count_ - count_) {
    return Error(ErrorCode::limit_exceeded, "all {} driver allocations are in use", max_count_);
  }
  if (size > room_in(heap_index, ceiling)) return no_room(heap_index, size);
  heaps_[heap_index].booked += size;
  count_ += blocks;
  return {};
}

void Heaps::read_budgets() {
  HeapReport reports[Budgets::max_heaps];
  const bool reported = backend_.query_budget({reports, device_.heap_count});
  const std::scoped_lock lock(mutex_);
  budget_age_ = 0;
  for (Heap& heap : heaps_) heap.trusted = UINT64_MAX;
  for (uint32_t i = 0; reported && i < device_.heap_count; ++i) {
    // Some drivers report no budget, one larger than the heap, or no usage.
    const uint64_t size = device_.heaps[i].size;
    heaps_[i].budget = reports[i].budget == 0 ? default_budget(size) : std::min(reports[i].budget, size);
    heaps_[i].foreign = std::min(saturating_sub(reports[i].usage, heaps_[i].held), size);
  }
}

}  // namespace pave::core
