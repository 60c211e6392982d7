// Virtual blocks: Pave's range allocators, with a slot for what a caller's handle must lead to.

#include "algorithms/linear_fit.h"
#include "algorithms/recycling_fit.h"
#include "vma/callback_host.h"
#include "vma/json.h"

namespace pave::vma {
namespace {

using Range = core::SegregatedFit::Handle;

Range range_of(uint64_t handle) {
  return {static_cast<uint32_t>(handle >> 32), static_cast<uint32_t>(handle)};
}

class VirtualBlock {
 public:
  /// There is one for each node. A handle is a node with its stamp below it.
  struct Slot {
    uint64_t offset = 0;
    uint64_t size = 0;
    void* user = nullptr;
    uint32_t stamp = 0;
  };

  VirtualBlock(const core::Host& host_memory, uint64_t size, bool is_linear, MisuseListener on_misuse)
      : host(host_memory),
        slots_(host),
        is_linear_(is_linear),
        general_(host, size),
        linear_(host),
        size_(size),
        on_misuse_(on_misuse) {}
  [[nodiscard]] Result<> open() { return is_linear_ ? linear_.add_region(size_, 0) : general_.open(); }

  PAVE_ALWAYS_INLINE VkResult allocate(uint64_t size, uint64_t alignment, uint32_t flags, void* user,
                                       VirtualRange& range) {
    if (!has_slots_ || (flags & (flag::upper_address | flag::min_offset)) != 0) [[unlikely]]
      return allocate_slowly(size, alignment, flags, user, range);
    // Neither this nor `split` gives anything for a bad request, or in a linear block.
    const auto placed = general_.try_reuse(size, alignment);
    return placed ? keep(*placed, size, user, range) : split(size, alignment, user, range);
  }

  PAVE_ALWAYS_INLINE bool check(Range range) {
    if (is_live(range)) [[likely]]
      return true;
    return on_misuse_(Misuse::not_live), false;
  }
  Slot* find(Range range) { return check(range) ? &slots_[range.node] : nullptr; }

  /// Among many, a slot has yet to come from memory. So its range goes back a few calls later, or before a
  /// refusal, or when they become few.
  PAVE_ALWAYS_INLINE void free(Range range) {
    --count_;
    if (is_linear_) [[unlikely]]
      return free_linear(range.node);
    if (count_ >= many) {
      general_.withdraw(range);
      PAVE_PREFETCH(&slots_[range.node]);
      range = std::exchange(freed_[next_freed_++ % std::size(freed_)], range);
    } else if (count_ == many - 1) [[unlikely]] {
      catch_up();
    }
    give_back(range);
  }

  /// Calls `visit(slot, range)` with each live one.
  template <class Visit>
  void for_each(Visit visit) {
    for (uint32_t node = 0; node < slots_.size(); ++node) {
      if (const Range range{node, slots_[node].stamp}; is_live(range)) visit(slots_[node], range);
    }
  }

  void clear() {
    for_each([&](const Slot&, Range range) { free(range); });
  }

  [[nodiscard]] Totals brief() const {
    uint64_t freed = 0;
    for (const Range range : freed_) freed += range.stamp != 0 ? slots_[range.node].size : 0;
    return {{1, size_}, {count_, general_.live_bytes() + linear_.live_bytes() - freed}};
  }
  [[nodiscard]] Result<> list(core::Vector<Slot>& order) {
    PAVE_TRY(order.reserve(count_, "a list of ranges"));
    for_each([&](const Slot& slot, Range) { order.push_back(slot); });
    std::ranges::sort(order, {}, &Slot::offset);
    return {};
  }
  [[nodiscard]] uint64_t size() const { return size_; }

  const core::Host host;

 private:
  static constexpr uint32_t many = 4096;

  /// Stamps are odd.
  [[nodiscard]] PAVE_ALWAYS_INLINE bool is_live(Range range) const {
    if (range.stamp % 2 == 0) return false;
    if (!is_linear_) [[likely]]
      return general_.is_live(range);
    return range.node < slots_.size() && slots_[range.node].stamp == range.stamp;
  }

  PAVE_ALWAYS_INLINE void give_back(Range range) {
    if (range.stamp != 0) general_.free(range, {slots_[range.node].offset, slots_[range.node].size});
  }
  PAVE_NEVER_INLINE void free_linear(uint32_t node) {
    slots_[node].stamp = 0;
    linear_.free(node);
  }
  PAVE_NEVER_INLINE void catch_up() {
    for (Range& range : freed_) give_back(std::exchange(range, {}));
  }

  PAVE_ALWAYS_INLINE VkResult keep(uint32_t node, const Slot& slot, VirtualRange& range) {
    slots_[node] = slot;
    ++count_;
    range = {uint64_t{node} << 32 | slot.stamp, slot.offset};
    return VK_SUCCESS;
  }

  PAVE_ALWAYS_INLINE VkResult keep(const core::RecyclingFit::Placement& placed, uint64_t size, void* user,
                                   VirtualRange& range) {
    return keep(placed.handle.node, {placed.offset, size, user, placed.handle.stamp}, range);
  }

  PAVE_NEVER_INLINE VkResult split(uint64_t size, uint64_t alignment, void* user, VirtualRange& range) {
    const auto placed = general_.try_split(size, alignment);
    return placed ? keep(*placed, size, user, range) : allocate_slowly(size, alignment, 0, user, range);
  }

  [[nodiscard]] bool make_slots(uint32_t count) {
    while (slots_.size() < count && slots_.grow("a virtual block's ranges")) {
    }
    return has_slots_ = slots_.size() >= count;
  }

  PAVE_NEVER_INLINE VkResult allocate_slowly(uint64_t size, uint64_t alignment, uint32_t flags, void* user,
                                             VirtualRange& range) {
    const bool from_end = flags & flag::upper_address;
    if (size == 0 || !core::is_power_of_two(alignment) || (from_end && !is_linear_)) {
      on_misuse_(size == 0                 ? Misuse::out_of_bounds
                 : from_end && !is_linear_ ? Misuse::contradictory_flags
                                           : Misuse::bad_alignment);
      return VK_ERROR_INITIALIZATION_FAILED;
    }
    catch_up();

    if (!is_linear_) {
      const auto placed = general_.allocate(size, alignment, flags & flag::min_offset);
      const bool has_slots = make_slots(general_.fit().node_count());
      if (!placed) return to_result(placed.error());
      if (has_slots) return keep(*placed, size, user, range);
      general_.free(placed->handle, {placed->offset, size});
      return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (!linear_.prepare() || !make_slots(linear_.node_count())) return VK_ERROR_OUT_OF_HOST_MEMORY;
    const auto placed = linear_.allocate(size, alignment, from_end);
    if (!placed) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return keep(placed->node, {placed->offset, size, user, last_stamp_ += 2}, range);
  }

  core::PagedArray<Slot> slots_;
  Range freed_[4];
  uint32_t next_freed_ = 0;
  uint32_t count_ = 0;
  bool has_slots_ = false;  // for every node
  const bool is_linear_;
  core::RecyclingFit general_;
  core::LinearFit linear_;
  uint32_t last_stamp_ = 1;
  const uint64_t size_;
  const MisuseListener on_misuse_;
};

using Slot = VirtualBlock::Slot;

VirtualBlock& block_of(BlockHandle block) { return *reinterpret_cast<VirtualBlock*>(block); }
ByteRange bounds_of_slot(const Slot& slot) { return {slot.offset, slot.size}; }

}  // namespace

VkResult create_block(uint64_t size, bool is_linear, const VkAllocationCallbacks* host_callbacks,
                      MisuseListener on_misuse, BlockHandle* created) {
  auto* block = CallbackHost::create<VirtualBlock>(host_callbacks, size, is_linear, on_misuse);
  if (!block) return VK_ERROR_OUT_OF_HOST_MEMORY;
  if (!block->open()) return block->host.destroy(block), VK_ERROR_OUT_OF_HOST_MEMORY;
  *created = reinterpret_cast<BlockHandle>(block);
  return VK_SUCCESS;
}

size_t destroy_block(BlockHandle handle, void (*leaked)(const RangeInfo&)) {
  VirtualBlock& block = block_of(handle);
  const size_t leaks = block.brief().allocations.count;
  block.for_each([&](const Slot& slot, Range) { leaked({slot.offset, slot.size, slot.user}); });
  block.host.destroy(&block);
  return leaks;
}

VkResult allocate_range(BlockHandle block, uint64_t size, uint64_t alignment, uint32_t flags, void* user,
                        VirtualRange& range) {
  return block_of(block).allocate(size, std::max<uint64_t>(alignment, 1), flags, user, range);
}

void free_range(BlockHandle block, uint64_t range) {
  if (block_of(block).check(range_of(range))) block_of(block).free(range_of(range));
}

void clear(BlockHandle block) { block_of(block).clear(); }

RangeInfo info_of(BlockHandle block, uint64_t range) {
  const Slot* slot = block_of(block).find(range_of(range));
  return slot ? RangeInfo{slot->offset, slot->size, slot->user} : RangeInfo{};
}

void set_user(BlockHandle block, uint64_t range, void* user) {
  if (Slot* slot = block_of(block).find(range_of(range))) slot->user = user;
}

Totals totals_of(BlockHandle handle, Detail detail) {
  VirtualBlock& block = block_of(handle);
  core::Vector<Slot> order(block.host);
  if (detail == Detail::brief || !block.list(order)) return block.brief();
  return totals_of_block(block.size(), order, bounds_of_slot);
}

char* to_json(BlockHandle handle, Detail detail) {
  VirtualBlock& block = block_of(handle);
  core::Vector<Slot> order(block.host);
  if (!block.list(order)) return nullptr;
  JsonWriter json(block.host, JsonWriter::Dialect::vma);
  json.begin_object();
  write_totals(json, "Stats", totals_of_block(block.size(), order, bounds_of_slot));
  if (detail == Detail::full) {
    json.begin_object("Details");
    write_map(json, block.size(), order, bounds_of_slot,
              [&](const Slot& slot) { write_user(json, slot.user); });
    json.end_object();
  }
  json.end_object();
  return finish(json, block.host);
}

void free_json(BlockHandle block, char* json) { block_of(block).host.free_text(json); }

}  // namespace pave::vma
