// Virtual blocks: Pave's range allocators, with a slot for what a caller's handle must lead to.

#include "algorithms/linear_fit.h"
#include "algorithms/recycling_fit.h"
#include "vma/callback_host.h"
#include "vma/json.h"

namespace pave::vma {
namespace {

class VirtualBlock {
 public:
  struct Slot {
    uint64_t offset = 0;
    uint64_t size = 0;  // 0 in a spare one
    void* user = nullptr;
    /// Its stamp is also the upper half of the handle. In a spare slot, the node is the next spare.
    core::SegregatedFit::Handle range;
  };

  VirtualBlock(const core::Host& host_memory, uint64_t size, bool is_linear, MisuseListener on_misuse)
      : host(host_memory),
        slots_(host),
        is_linear_(is_linear),
        general_(host, size, 4),
        linear_(host),
        size_(size),
        on_misuse_(on_misuse) {}
  [[nodiscard]] Result<> open() {
    if (is_linear_) return linear_.add_region(size_, 0);
    PAVE_TRY(general_.add_region(size_, 0));
    return {};
  }

  PAVE_ALWAYS_INLINE VkResult allocate(uint64_t size, uint64_t alignment, uint32_t flags, void* user,
                                       uint64_t (&results)[2]) {
    if (spare_ != none && (flags & (flag::upper_address | flag::min_offset)) == 0 &&
        core::is_power_of_two(alignment)) [[likely]] {
      auto placed = general_.try_reuse(size, alignment);  // which has no region in a linear block
      if (!placed) placed = general_.try_split(size, alignment);
      if (placed) [[likely]]
        return keep({placed->offset, size, user, placed->handle}, results);
    }
    return allocate_slowly(size, alignment, flags, user, results);
  }

  PAVE_ALWAYS_INLINE Slot* find(uint64_t handle) {
    const uint32_t index = static_cast<uint32_t>(handle) - 1;
    if (index < slots_.size() && slots_[index].range.stamp == handle >> 32 && is_live(index)) [[likely]]
      return &slots_[index];
    return on_misuse_(Misuse::not_live), nullptr;
  }

  /// Among many, a slot has yet to come from memory, and stores that depend on it would hold up all that
  /// follows. So its range goes back a call later, or before a refusal.
  PAVE_ALWAYS_INLINE void free(uint32_t index) {
    if (--count_ >= many && !is_linear_) index = std::exchange(latest_freed_, index);
    if (index != none) give_back(index);
  }

  /// Calls `visit(slot, index)` with each live one.
  template <class Visit>
  void for_each(Visit visit) {
    for (uint32_t index = 0; index < slots_.size(); ++index) {
      if (is_live(index)) visit(slots_[index], index);
    }
  }

  /// Starts afresh, so that offsets come as they did in a new block.
  void clear() {
    catch_up();
    for_each([&](const Slot&, uint32_t index) { give_back(index); });
    count_ = 0;
    general_.merge_all();
  }

  [[nodiscard]] Totals brief() const {
    const uint64_t freed = latest_freed_ != none ? slots_[latest_freed_].size : 0;
    return {{1, size_}, {count_, general_.live_bytes() + linear_.live_bytes() - freed}};
  }
  [[nodiscard]] Result<> list(core::Vector<Slot>& order) {
    PAVE_TRY(order.reserve(count_, "a list of ranges"));
    for_each([&](const Slot& slot, uint32_t) { order.push_back(slot); });
    std::ranges::sort(order, {}, &Slot::offset);
    return {};
  }
  [[nodiscard]] uint64_t size() const { return size_; }

  const core::Host host;

 private:
  static constexpr uint32_t none = UINT32_MAX;
  static constexpr uint32_t many = 256;

  [[nodiscard]] bool is_live(uint32_t index) const {
    return slots_[index].size != 0 && index != latest_freed_;
  }

  PAVE_ALWAYS_INLINE void give_back(uint32_t index) {
    Slot& slot = slots_[index];
    const Slot old = slot;
    slot.size = 0;
    slot.range.node = std::exchange(spare_, index);
    is_linear_ ? linear_.free(old.range.node) : general_.free(old.range, {old.offset, old.size});
  }
  void catch_up() {
    if (latest_freed_ != none) give_back(std::exchange(latest_freed_, none));
  }

  PAVE_ALWAYS_INLINE VkResult keep(const Slot& slot, uint64_t (&results)[2]) {
    const uint32_t index = spare_;
    spare_ = std::exchange(slots_[index], slot).range.node;
    ++count_;
    results[0] = uint64_t{slot.range.stamp} << 32 | (index + 1);
    results[1] = slot.offset;
    return VK_SUCCESS;
  }

  PAVE_NEVER_INLINE VkResult allocate_slowly(uint64_t size, uint64_t alignment, uint32_t flags, void* user,
                                             uint64_t (&results)[2]) {
    results[0] = 0;
    results[1] = UINT64_MAX;
    const bool from_end = flags & flag::upper_address;
    if (size == 0 || !core::is_power_of_two(alignment) || (from_end && !is_linear_)) {
      on_misuse_(size == 0                 ? Misuse::out_of_bounds
                 : from_end && !is_linear_ ? Misuse::contradictory_flags
                                           : Misuse::bad_alignment);
      return VK_ERROR_INITIALIZATION_FAILED;
    }
    catch_up();
    if (spare_ == none) {
      const uint32_t first = slots_.size();
      if (!slots_.grow("a virtual block's ranges")) return VK_ERROR_OUT_OF_HOST_MEMORY;
      for (uint32_t index = slots_.size(); index-- > first;)
        slots_[index].range.node = std::exchange(spare_, index);
    }

    if (!is_linear_) {
      const auto placed = general_.allocate(size, alignment, flags & flag::min_offset);
      return placed ? keep({placed->offset, size, user, placed->handle}, results) : to_result(placed.error());
    }
    if (!linear_.prepare()) return VK_ERROR_OUT_OF_HOST_MEMORY;
    const auto placed = linear_.allocate(size, alignment, from_end);
    if (!placed) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return keep({placed->offset, size, user, {placed->node, ++last_stamp_}}, results);
  }

  core::PagedArray<Slot> slots_;
  uint32_t spare_ = none;
  uint32_t latest_freed_ = none;
  uint32_t count_ = 0;
  const bool is_linear_;
  core::RecyclingFit general_;
  core::LinearFit linear_;
  uint32_t last_stamp_ = 0;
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
  block.for_each([&](const Slot& slot, uint32_t) { leaked({slot.offset, slot.size, slot.user}); });
  block.host.destroy(&block);
  return leaks;
}

VkResult allocate_range(BlockHandle block, uint64_t size, uint64_t alignment, uint32_t flags, void* user,
                        uint64_t (&range_and_offset)[2]) {
  return block_of(block).allocate(size, std::max<uint64_t>(alignment, 1), flags, user, range_and_offset);
}

void free_range(BlockHandle block, uint64_t range) {
  if (block_of(block).find(range)) block_of(block).free(static_cast<uint32_t>(range) - 1);
}

void clear(BlockHandle block) { block_of(block).clear(); }

RangeInfo info_of(BlockHandle block, uint64_t range) {
  const Slot* slot = block_of(block).find(range);
  return slot ? RangeInfo{slot->offset, slot->size, slot->user} : RangeInfo{};
}

void set_user(BlockHandle block, uint64_t range, void* user) {
  if (Slot* slot = block_of(block).find(range)) slot->user = user;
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
