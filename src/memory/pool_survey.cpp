// What a pool says about its memory.

#include "memory/pool.h"
#include "memory/context.h"
#include "memory/movable.h"
#include "memory/survey.h"

namespace pave::core {

Statistics Pool::measure() const {
  const Books books = total();
  return {.live_bytes = books.live,
          .padding_bytes = books.padded - books.live,
          .retiring_bytes = books.retiring,
          .lingering_bytes = block_count_ > spec_.min_blocks ? empty_bytes_ : 0,
          .held_bytes = held_bytes_,
          .copied_bytes = copied_bytes_,
          .evicted_bytes = evicted_bytes_};
}

void Pool::add_by_heap(const Statistics& account, std::span<HeapStatistics> heaps) const {
  add_parts(heaps[context_.device.types[spec_.type].heap], account);
}

void Pool::survey(Survey& survey) const {
  for (const PoolBlock* block : blocks_) {
    if (!block) continue;
    const bool lingers = block->lease_count == 0 && block_count_ > spec_.min_blocks;
    lingers ? survey.whole_block(block->block, Survey::State::lingering) : survey.block(block->block);
  }
  if (!survey.is_detailed()) return;

  // The pool knows its ranges by node, and all else by lists of nodes.
  struct Note {
    const char* name = "";
    ObjectKind kind = ObjectKind::none;
    bool is_retiring = false;
    bool is_set_aside = false;
  };
  Vector<Note> notes(context_.host);
  if (const Result<> made = notes.assign(waiting_.size(), {}, "a dump"); !made)
    return survey.fail(made.error());
  for (uint32_t node = oldest_; node != none; node = waiting_[node].next)
    notes[node] = {.kind = kind_in(waiting_[node].frame_and_tag), .is_retiring = true};
  ranges_.cache().for_each([&](RangeCache::Range range) { notes[range.node].is_set_aside = true; });
  records_.for_each(
      [&](const Record& record) { notes[record.node] = {record.name_or_empty(), record.object_kind()}; });
  for (const PoolBlock* block : blocks_) {
    if (!block) continue;
    for (uint32_t node = block->held_back; node != none; node = waiting_[node].next)
      notes[node].is_set_aside = true;
    for (const Label* label = block->labels.front(); label; label = label->link.next) {
      notes[label->lease.node()] = {label->name, label->lease.kind()};
      const auto place = label->movable ? label->movable->place : std::nullopt;
      if (place) notes[place->node].is_set_aside = true;
    }
  }

  for (const PoolBlock* block : blocks_) {
    if (!block) continue;
    ranges_.for_each_range(block->anchor, [&](uint32_t node, ByteRange bytes) {
      const auto [name, kind, is_retiring, is_set_aside] = notes[node];
      if (is_set_aside) return;
      survey.range({block->block.id, bytes, is_retiring ? Survey::State::retiring : Survey::State::live, kind,
                    categories_[node], name});
    });
  }
}

void Pool::for_each_label(void (*visit)(const Label& label, void* user), void* user) const {
  for (const PoolBlock* block : blocks_) {
    for (const Label* label = block ? block->labels.front() : nullptr; label; label = label->link.next)
      visit(*label, user);
  }
}

}  // namespace pave::core
