#include "techniques/load_queue.h"

namespace pave::core {

Result<> LoadQueue::grow() {
  const uint32_t first = all_.size();
  PAVE_TRY(all_.grow("the loads of pages"));
  for (uint32_t index = first; index < all_.size(); ++index) {
    all_[index].index = index;
    spare_.push_back(&all_[index]);
  }
  return {};
}

void LoadQueue::end(Load& load) {
  fetch_later(load.index);
  if (first_untaken_ == &load) first_untaken_ = load.link.next;
  started_.remove(&load);
  load.serial += load.serial % 2;
  if (load.bytes) load.bytes = {};
  spare_.push_back(&load);
}

std::optional<PageLoad> LoadQueue::take() {
  if (!first_untaken_) return std::nullopt;
  Load& load = *std::exchange(first_untaken_, first_untaken_->link.next);
  return PageLoad{load.page, load.size, uint64_t{++load.serial} << 32 | load.index};
}

const LoadQueue::Load* LoadQueue::find(const PageLoad& load) const {
  const auto index = static_cast<uint32_t>(load.ticket);
  const uint64_t serial = load.ticket >> 32;
  if (index >= all_.size() || serial % 2 == 0) return nullptr;
  fetch_later(index);
  const Load& own = all_[index];
  return own.serial == serial && own.page == load.page && !own.bytes ? &own : nullptr;
}

}  // namespace pave::core
