#include "techniques/residency_table.h"

#include <cstring>

namespace pave::core {

Result<> ResidencyTable::open(uint32_t page_count, const BufferUse& use, const Placement& placement) {
  constexpr const char* purpose = "a residency table";
  PAVE_TRY(words_.assign(static_cast<size_t>(divide_up(page_count, word_bits)), 0, purpose));
  PAVE_TRY(changed_.assign(static_cast<size_t>(divide_up(size(), span_bytes)), true, purpose));
  PAVE_TRY(regions_.reserve(changed_.size(), purpose));
  Result<PlainBuffer> buffer = PlainBuffer::create(context_, size(), use, placement);
  PAVE_TRY(buffer);
  buffer_ = std::move(*buffer);
  return {};
}

Result<> ResidencyTable::record(Commands commands, const Staging& staging) {
  regions_.clear();
  for (size_t span = 0; span < changed_.size(); ++span) {
    if (!changed_[span]) continue;
    const uint64_t offset = uint64_t{span} * span_bytes;
    const uint64_t bytes = std::min<uint64_t>(span_bytes, size() - offset);
    std::memcpy(staging.data() + offset, &words_[span * span_bytes / sizeof(uint32_t)],
                static_cast<size_t>(bytes));
    if (span > 0 && changed_[span - 1]) {
      regions_.back().size += bytes;
    } else {
      regions_.push_back({staging.memory_offset() + offset, offset, bytes});
    }
  }
  if (regions_.empty()) return {};
  PAVE_TRY(staging.flush());
  std::ranges::fill(changed_, false);

  const Copies copies{.target = buffer().handle};
  context_.backend.record_barrier_before_copies(commands, copies);
  context_.backend.record_copies(commands.list, staging.buffer(), copies.target, regions_);
  context_.backend.record_barrier_after_copies(commands, copies);
  return {};
}

}  // namespace pave::core
