#include "memory/alias_set.h"

#include <algorithm>

#include "memory/context.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "a set of aliases";

uint64_t held_by(const AliasLayout& layout) {
  uint64_t bytes = 0;
  for (const AliasBlock& block : layout.blocks) bytes += block.memory.size;
  return bytes;
}

std::span<const uint64_t> identity_of(const AliasLayout& layout, const AliasMember& member) {
  return {layout.key.begin() + member.identity_begin, layout.key.begin() + member.identity_end};
}

/// Those that were placed by hand have none.
const char* name_of(const AliasLayout& layout, const AliasMember& member) {
  const std::span<const uint64_t> identity = identity_of(layout, member);
  return identity.empty() ? "" : reinterpret_cast<const char*>(identity.data());
}

/// Whether an earlier layout's block can be the one that is wanted. One that is far too large is better given
/// back. A barrier reaches the work of the frames before only on its own queue.
bool can_serve(const AliasBlock& old, const AliasBlock& wanted) {
  const uint64_t size = old.memory.size;
  return old.sole_member == no_index && wanted.sole_member == no_index &&
         (wanted.needs.type_bits >> old.memory.type & 1) && size >= wanted.needs.size &&
         size / 2 <= wanted.needs.size && old.queue != no_index && old.queue == wanted.queue;
}

/// Whether a block has spilled, and there is room again where it should be.
bool can_do_better(const Context& context, const AliasBlock& old, const AliasBlock& wanted) {
  const uint32_t best = context.heaps.types.best(wanted.needs.type_bits, {});
  return best != MemoryTypes::none &&
         context.device.types[best].heap != context.device.types[old.memory.type].heap &&
         context.heaps.room_for(best, Ceiling::budget) >= wanted.needs.size;
}

}  // namespace

// Drafts

Result<> AliasSet::Draft::open(size_t member_count, size_t key_size) {
  const Host& host = set_.context_.host;
  layout_ = host.create<AliasLayout>(host);
  if (!layout_) return no_host_memory(purpose, sizeof(AliasLayout));
  PAVE_TRY(layout_->members.reserve(member_count, purpose));
  return layout_->key.reserve(key_size, purpose);
}

Result<> AliasSet::Draft::build_planned(AliasMaker& maker, const TransientOptions& options) {
  Context& context = set_.context_;
  PassOrder order(context.host);
  PAVE_TRY(order.open(options));
  for (size_t index = 0; index < layout_->members.size(); ++index) {
    const AliasMember& member = layout_->members[index];
    const Result<> valid = member.is_persistent ? Result<>() : order.check(member.passes);
    if (!valid) return about_resource(index, valid.error());
  }
  if (set_.current_) keep_persistent();
  PAVE_TRY(prepare(maker));
  PAVE_TRY(
      layout_->plan(context.host, context.device, context.heaps.types, order, set_.desc_, options.sharing));
  if (set_.current_) keep_blocks();
  PAVE_TRY(layout_->trace(context.host, order));
  return back(maker);
}

Result<> AliasSet::Draft::build_by_hand(AliasMaker& maker) {
  PAVE_TRY(prepare(maker));
  PAVE_TRY(layout_->merge(set_.context_.device, set_.context_.heaps.types));
  return back(maker);
}

// Those that are alike pair off in order.
void AliasSet::Draft::keep_persistent() {
  const AliasLayout& old = *set_.current_;
  for (uint32_t index = 0; index < old.members.size(); ++index) {
    const AliasMember& kept = old.members[index];
    if (!kept.is_persistent) continue;
    AliasMember* const heir = std::ranges::find_if(layout_->members, [&](const AliasMember& member) {
      return member.is_persistent && member.is_new &&
             std::ranges::equal(identity_of(*layout_, member), identity_of(old, kept));
    });
    if (heir == layout_->members.end()) continue;
    heir->object = kept.object;
    heir->address = kept.address;
    heir->needs = kept.needs;
    heir->kept_from = index;
    heir->is_new = false;
  }
}

Result<> AliasSet::Draft::prepare(AliasMaker& maker) {
  for (size_t index = 0; index < layout_->members.size(); ++index) {
    AliasMember& member = layout_->members[index];
    const Result<> prepared = member.is_new ? maker.prepare(index, member) : Result<>();
    if (!prepared) return about_resource(index, prepared.error());
  }
  return {};
}

void AliasSet::Draft::keep_blocks() {
  const AliasLayout& old = *set_.current_;
  const auto keep = [&](AliasBlock& block, uint32_t index) {
    block.memory = old.blocks[index].memory;
    block.earlier_uses = old.blocks[index].earlier_uses;
    block.earlier_uses |= old.blocks[index].uses;
    block.kept_from = index;
  };
  for (const AliasMember& member : layout_->members) {
    if (!member.is_new) keep(layout_->blocks[member.block], old.members[member.kept_from].block);
  }
  // Each old block goes to the largest new one that it can serve.
  for (uint32_t index = 0; index < old.blocks.size(); ++index) {
    AliasBlock* best = nullptr;
    for (AliasBlock& block : layout_->blocks) {
      if (block.kept_from != no_index || !can_serve(old.blocks[index], block)) continue;
      if (can_do_better(set_.context_, old.blocks[index], block)) continue;
      if (!best || block.needs.size > best->needs.size) best = &block;
    }
    if (best) keep(*best, index);
  }
}

Result<> AliasSet::Draft::back(AliasMaker& maker) {
  Context& context = set_.context_;
  for (AliasBlock& block : layout_->blocks) {
    if (block.kept_from != no_index) continue;
    BlockRequest request{block.needs.size,
                         block.needs.type_bits,
                         {block.intent, set_.desc_.no_spill, set_.desc_.within_budget}};
    if (block.sole_member != no_index) {
      request.sole_user = layout_->members[block.sole_member].object;
      request.particulars = layout_->members[block.sole_member].particulars;
    }
    const Result<Block> memory = context.heaps.allocate(request);
    if (!memory) return context.explain(memory.error());
    block.memory = *memory;
  }
  for (size_t index = 0; index < layout_->members.size(); ++index) {
    AliasMember& member = layout_->members[index];
    const Result<> placed =
        member.is_new ? maker.place(index, member, layout_->blocks[member.block].memory) : Result<>();
    if (!placed) return about_resource(index, placed.error());
  }
  return {};
}

void AliasSet::Draft::commit() {
  const std::scoped_lock lock(set_.mutex_);
  AliasLayout* const old = std::exchange(set_.current_, layout_);
  AliasLayout& fresh = *std::exchange(layout_, nullptr);
  if (!old) return;
  for (AliasMember& member : fresh.members) {
    if (member.kept_from != no_index) old->members[std::exchange(member.kept_from, no_index)].object = {};
  }
  for (AliasBlock& block : fresh.blocks) {
    if (block.kept_from != no_index) old->blocks[std::exchange(block.kept_from, no_index)].memory = {};
  }
  old->frame = set_.context_.frames.current();
  set_.retiring_.push_back(old);
  set_.wake();
}

// The set

Result<> AliasSet::open(const TransientSetDesc& desc) {
  if (desc.max_block_size == 0)
    return Error(ErrorCode::invalid_argument, "a set's max_block_size cannot be 0");
  desc_ = desc;
  return {};
}

void AliasSet::mark_old() {
  for (AliasMember& member : current_->members) member.is_new = false;
}

void AliasSet::retire(Garbage& /*garbage*/) {
  while (!retiring_.empty() && retiring_.front()->frame <= context_.frames.retired()) {
    AliasLayout* const old = retiring_.pop_front();
    const Away away(*this);
    destroy(old);
  }
}

void AliasSet::close() {
  while (AliasLayout* old = retiring_.pop_front()) destroy(old);
  destroy(std::exchange(current_, nullptr));
}

void AliasSet::destroy(AliasLayout* layout) {
  if (!layout) return;
  for (const AliasMember& member : layout->members) {
    if (member.object.handle != 0 && member.kept_from == no_index) context_.backend.destroy(member.object);
  }
  for (const AliasBlock& block : layout->blocks) {
    if (block.memory.memory.handle != 0 && block.kept_from == no_index) context_.heaps.free(block.memory);
  }
  context_.host.destroy(layout);
}

Statistics AliasSet::measure() const {
  Statistics statistics;
  for (const AliasLayout* old = retiring_.front(); old; old = retiring_.next(old))
    statistics.retiring_bytes += held_by(*old);
  statistics.held_bytes = statistics.retiring_bytes;
  if (!current_) return statistics;
  statistics.held_bytes += held_by(*current_);
  for (const AliasBlock& block : current_->blocks) statistics.live_bytes += block.needs.size;
  return statistics;
}

void AliasSet::survey(Survey& survey) const {
  for (const AliasLayout* old = retiring_.front(); old; old = retiring_.next(old)) {
    for (const AliasBlock& block : old->blocks) {
      if (block.memory.memory.handle != 0) survey.whole_block(block.memory, Survey::State::retiring);
    }
  }
  if (!current_) return;
  for (const AliasBlock& block : current_->blocks) survey.block(block.memory);
  for (const AliasMember& member : current_->members) {
    const Block& block = current_->blocks[member.block].memory;
    survey.range({block.id,
                  {member.offset, std::min(member.needs.size, block.size - member.offset)},
                  Survey::State::live,
                  member.object.kind,
                  0,
                  name_of(*current_, member)});
  }
}

AliasStatistics AliasSet::alias_statistics() const {
  AliasStatistics total{statistics()};
  for (const AliasMember& member : members()) total.unshared_bytes += member.needs.size;
  total.block_count = current_ ? static_cast<uint32_t>(current_->blocks.size()) : 0;
  return total;
}

}  // namespace pave::core
