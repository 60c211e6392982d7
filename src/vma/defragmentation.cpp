// VMA's defragmentation. Pave's own moves only what empties a block. VMA's users also count on it to close
// the holes within one, so this packs each pool towards the start of its fullest blocks.
//
// A round plans the moves of one pool from a copy of its layout, and keeps no place for them. A pass then
// takes each place if it is still free, so other threads can go on allocating and freeing.

#include "algorithms/packing.h"
#include "vma/layout.h"

namespace pave::vma {
namespace {

constexpr const char* purpose = "defragmentation";

class Defragmentation {
 public:
  Defragmentation(Runtime& owner, const DefragmentationSetup& setup)
      : runtime(owner),
        setup_(setup),
        pools_(owner.host),
        plan_(owner.host),
        moves_(owner.host),
        started_(owner.host),
        pinned_(owner.host) {
    if (setup_.pool) ++pool_of(setup_.pool)->defragmentations;
  }
  ~Defragmentation() {
    if (setup_.pool) --pool_of(setup_.pool)->defragmentations;
  }

  [[nodiscard]] Result<> open() {
    Result<> health;
    const auto add = [&](core::Pool& pool) {
      if (health) health = pools_.reserve(pools_.size() + 1, purpose);
      if (health) pools_.push_back({&pool, setup_.rounds});
    };
    setup_.pool ? add(*pool_of(setup_.pool)->blocks.get()) : runtime.for_each_default_pool(add);
    return health;
  }

  [[nodiscard]] bool is_in_pass() const { return !started_.empty(); }

  [[nodiscard]] Result<std::span<Move>> begin_pass() {
    moves_.clear();
    uint64_t bytes = 0;
    while (moves_.size() < setup_.max_moves) {
      const Result<bool> has_more = find_more();
      if (!has_more && !is_in_pass()) return has_more.error();
      if (!has_more.value_or(false) || (plan_[next_].size > setup_.max_bytes - bytes)) break;
      if (setup_.should_stop && setup_.should_stop(setup_.user)) break;
      const Planned& planned = plan_[next_++];
      const Result<bool> started = start(planned.move);
      if (!started && !is_in_pass()) return started.error();
      if (started.value_or(false)) bytes += planned.size;
    }
    return std::span(moves_.begin(), moves_.size());
  }

  /// Returns whether any move was carried out.
  bool end_pass(std::span<const Move> moves) {
    for (Started& started : started_) started.target->owner = &started;
    bool has_changed = false;
    for (const Move& move : moves) {
      const Record* target = find(runtime, move.target);
      if (!target || target->is_dedicated() || !target->owner) continue;
      static_cast<Started*>(target->owner)->operation = move.operation;
      has_changed |= move.operation != Move::ignore;
    }

    // The moves of each pool are a run.
    for (const Started* next = started_.begin(); next != started_.end();) {
      core::Pool& pool = *next->pool;
      const core::Pool::Tally before = pool.tally();
      while (next != started_.end() && next->pool == &pool) finish(*next++);
      pool.trim();
      const core::Pool::Tally after = pool.tally();
      progress.freed_bytes += core::saturating_sub(before.held_bytes, after.held_bytes);
      progress.freed_blocks +=
          static_cast<uint32_t>(core::saturating_sub(before.block_count, after.block_count));
    }
    started_.clear();
    return has_changed;
  }

  /// Whether a move is planned, once this has planned all that it may. The pools take turns. A pass has only
  /// one round of each, since the next is planned from where that one has left things.
  [[nodiscard]] Result<bool> find_more() {
    for (size_t left = pools_.size(); next_ == plan_.size() && left > 0; --left) {
      const size_t turn = (turn_ + 1) % pools_.size();
      Turn& next = pools_[turn];
      if (is_in_pass() && next.pool == started_[0].pool) break;
      turn_ = turn;
      if (next.rounds_left == 0) continue;
      plan_.clear();
      next_ = 0;
      PAVE_TRY(plan(*next.pool));
      next.rounds_left = plan_.empty() ? 0 : next.rounds_left - 1;
    }
    return next_ < plan_.size();
  }

  Runtime& runtime;
  Progress progress = {};

 private:
  struct Planned {
    core::RecordMove move;
    uint32_t size;
  };
  struct Started {
    core::Pool* pool;
    Record* source;
    Record* target;  // its owner leads back here, at the end of a pass
    Move::Operation operation = Move::ignore;
  };
  struct Turn {
    core::Pool* pool;
    uint32_t rounds_left;
  };

  /// A copy of a pool's layout. Each block's records are a run of the items.
  struct Layout {
    struct Block {
      uint64_t id, size, used;
      uint32_t region;
      size_t first, count;
      bool has_pinned = false;
      bool is_spare = false;
    };
    struct Item {
      Record* record;
      core::PackedRange range;
      uint32_t size;
    };

    core::Vector<Block> blocks;
    core::Vector<Item> items;
  };

  Result<> copy_layout(core::Pool& pool, Layout& layout) {
    std::ranges::sort(pinned_);
    Result<> health;
    PAVE_TRY(for_each_block(runtime, pool, [&](const core::PoolBlock& own, std::span<Record* const> records) {
      if (health) health = layout.blocks.reserve(layout.blocks.size() + 1, purpose);
      if (health) health = layout.items.reserve(layout.items.size() + records.size(), purpose);
      if (!health || records.empty()) return;
      Layout::Block& block = layout.blocks.push_back(
          {own.block.id, own.block.size, 0, own.region, layout.items.size(), records.size()});
      for (Record* record : records) {
        const bool may_move = !record->is_moving && record->size <= setup_.max_bytes &&
                              !std::ranges::binary_search(pinned_, handle_of(*record));
        block.used += record->padded_size;
        block.has_pinned |= !may_move;
        const uint64_t alignment = uint64_t{1} << record->alignment_bits;
        layout.items.push_back(
            {record, {{0, record->offset}, record->padded_size, alignment, may_move}, record->size});
      }
    }));
    return health;
  }

  /// First come blocks that just hold everything: those that must stay, and then the fullest that are not too
  /// large. The rest follow from the smallest, in case alignment needs more.
  static void order_for_filling(std::span<Layout::Block> blocks) {
    const auto sort = [&] {
      std::ranges::sort(blocks, {}, [](const Layout::Block& block) {
        return std::tuple(!block.has_pinned, block.is_spare ? block.size : 0,
                          -static_cast<double>(block.used) / static_cast<double>(block.size), block.id);
      });
    };
    int64_t missing = 0;
    for (const Layout::Block& block : blocks) missing += static_cast<int64_t>(block.used);
    const auto set_spare = [&](Layout::Block& block, bool is_spare) {
      block.is_spare = is_spare;
      missing += static_cast<int64_t>(block.size) * (is_spare ? 1 : -1);
    };
    sort();
    for (Layout::Block& block : blocks) {
      set_spare(block, false);
      if (missing < 0 && !block.has_pinned) set_spare(block, true);
    }
    sort();
    if (missing <= 0) return;
    // The smallest spare block holds the remainder, and perhaps so much more that others are not needed.
    set_spare(*std::ranges::find(blocks, true, &Layout::Block::is_spare), false);
    std::for_each(blocks.rbegin(), blocks.rend(), [&](Layout::Block& block) {
      if (!block.is_spare && !block.has_pinned && std::cmp_less_equal(block.size, -missing))
        set_spare(block, true);
    });
    sort();
  }

  Result<> plan(core::Pool& pool) {
    Layout layout{core::Vector<Layout::Block>(runtime.host), core::Vector<Layout::Item>(runtime.host)};
    PAVE_TRY(copy_layout(pool, layout));
    order_for_filling(layout.blocks);

    core::Vector<uint64_t> sizes(runtime.host);
    core::Vector<core::PackedRange> ranges(runtime.host);
    PAVE_TRY(sizes.reserve(layout.blocks.size(), purpose));
    PAVE_TRY(ranges.reserve(layout.items.size(), purpose));
    PAVE_TRY(plan_.reserve(layout.items.size(), purpose));
    const auto items_of = [&](const Layout::Block& block) {
      return std::span(&layout.items[block.first], block.count);
    };
    for (const Layout::Block& block : layout.blocks) {
      for (Layout::Item& item : items_of(block)) {
        item.range.at.region = static_cast<uint32_t>(sizes.size());
        ranges.push_back(item.range);
      }
      sizes.push_back(block.size);
    }
    PAVE_TRY(core::pack_down(runtime.host, {sizes.begin(), sizes.size()}, {ranges.begin(), ranges.size()}));

    const core::PackedRange* packed = ranges.begin();
    for (const Layout::Block& block : layout.blocks) {
      for (const Layout::Item& item : items_of(block)) {
        const auto [rank, offset] = packed++->at;
        if (rank == item.range.at.region && offset == item.range.at.offset) continue;
        const Layout::Block& to = layout.blocks[rank];
        plan_.push_back({{item.record, block.id, to.id, static_cast<uint32_t>(item.range.at.offset),
                          static_cast<uint32_t>(offset), to.region, static_cast<uint32_t>(item.range.size)},
                         item.size});
      }
    }
    // In this order each place is a short walk from the one before.
    std::ranges::sort(plan_, {},
                      [](const Planned& each) { return std::pair(each.move.to_block, each.move.to_offset); });
    return {};
  }

  Result<bool> start(const core::RecordMove& move) {
    PAVE_TRY(moves_.reserve(moves_.size() + 1, purpose));
    PAVE_TRY(started_.reserve(moves_.size() + 1, purpose));
    PAVE_TRY(pinned_.reserve(pinned_.size() + moves_.size() + 1, purpose));
    core::Pool* const pool = pools_[turn_].pool;
    const Result<Record*> target = pool->start_move(
        move, is_in_pass() && started_.back().pool == pool ? started_.back().target : nullptr);
    PAVE_TRY(target);
    if (!*target) return false;

    const Started started{pool, move.record, *target};
    if (guard(runtime, **target) != VK_SUCCESS || !carry_mapping(started)) return finish(started), false;
    started_.push_back(started);
    moves_.push_back({Move::copy, handle_of(*move.record), handle_of(**target)});
    return true;
  }

  bool carry_mapping(const Started& move) {
    std::byte* data = nullptr;
    return !move.source->block->late_data || map_block(runtime, *move.target, data) == VK_SUCCESS;
  }

  void finish(const Started& move) {
    const auto& [pool, source, target, operation] = move;
    if (!is_intact(runtime, *source) || !is_intact(runtime, *target)) runtime.report(Misuse::overrun);
    if (target->name) set_name(handle_of(runtime), handle_of(*target), nullptr);
    target->is_guarded = false;
    target->map_count = 0;

    const bool is_made = operation == Move::copy && carry_mapping(move);
    if (is_made) ++progress.moves, progress.moved_bytes += source->size;
    if (!is_made) pinned_.push_back(handle_of(*source));
    if (pool->end_move(*source, *target, is_made) || operation == Move::destroy) {
      source->map_count = 0;
      release(runtime, *source);
    }
  }

  const DefragmentationSetup setup_;
  core::Vector<Turn> pools_;
  size_t turn_ = 0;  // whose plan this is
  core::Vector<Planned> plan_;
  size_t next_ = 0;
  core::Vector<Move> moves_;  // the caller's to write to
  core::Vector<Started> started_;
  core::Vector<AllocationHandle> pinned_;  // declined, and so not offered again
};

Defragmentation& defragmentation_of(DefragmentationHandle handle) {
  return *reinterpret_cast<Defragmentation*>(handle);
}

}  // namespace

VkResult begin_defragmentation(AllocatorHandle allocator, const DefragmentationSetup& setup,
                               DefragmentationHandle* created) {
  Runtime& runtime = runtime_of(allocator);
  if (setup.pool && pool_of(setup.pool)->runtime != &runtime) return runtime.refuse(Misuse::not_live);
  if (setup.pool && pool_of(setup.pool)->setup.is_linear) return VK_ERROR_FEATURE_NOT_PRESENT;
  auto* defragmentation = runtime.host.create<Defragmentation>(runtime, setup);
  if (!defragmentation || !defragmentation->open())
    return runtime.host.destroy(defragmentation), VK_ERROR_OUT_OF_HOST_MEMORY;
  *created = reinterpret_cast<DefragmentationHandle>(defragmentation);
  return VK_SUCCESS;
}

VkResult begin_pass(DefragmentationHandle handle, uint32_t* count, Move** moves) {
  Defragmentation& defragmentation = defragmentation_of(handle);
  if (defragmentation.is_in_pass()) return defragmentation.runtime.refuse(Misuse::pass_out_of_order);
  const Result<std::span<Move>> pass = defragmentation.begin_pass();
  if (!pass) return to_result(pass.error());
  *count = static_cast<uint32_t>(pass->size());
  *moves = pass->empty() ? nullptr : pass->data();
  return pass->empty() ? VK_SUCCESS : VK_INCOMPLETE;
}

VkResult end_pass(DefragmentationHandle handle, uint32_t count, const Move* moves) {
  Defragmentation& defragmentation = defragmentation_of(handle);
  const bool has_changed = defragmentation.end_pass({moves, moves ? count : 0});
  // If there is no memory to plan with, the next pass says so.
  return has_changed || defragmentation.find_more().value_or(true) ? VK_INCOMPLETE : VK_SUCCESS;
}

Progress end_defragmentation(DefragmentationHandle handle) {
  Defragmentation& defragmentation = defragmentation_of(handle);
  const Runtime& runtime = defragmentation.runtime;
  const bool was_in_pass = defragmentation.is_in_pass();
  defragmentation.end_pass({});
  const Progress progress = defragmentation.progress;
  runtime.host.destroy(&defragmentation);
  if (was_in_pass) runtime.report(Misuse::pass_out_of_order);
  return progress;
}

}  // namespace pave::vma
