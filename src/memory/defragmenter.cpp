#include "memory/defragmenter.h"

namespace pave::core {

void Defragmenter::add(Pool& pool) {
  if (pool.has_had_movables_) return;
  const std::scoped_lock lock(mutex_);
  if (!pool.has_had_movables_.exchange(true)) pools_.push_back(&pool);
}

void Defragmenter::remove(Pool& pool) {
  if (!pool.has_had_movables_) return;
  const std::scoped_lock lock(mutex_);
  pools_.remove(&pool);
  if (current_ == &pool) current_ = nullptr;
}

Result<Offer> Defragmenter::next(const MoveLimits& limits) {
  const std::scoped_lock lock(mutex_);
  if (const uint64_t frame = frames_.current(); std::exchange(frame_, frame) != frame) bytes_ = moves_ = 0;
  while (moves_ < limits.max_moves) {
    if (current_) {
      Offer offer;
      const Pool::Step step =
          current_->offer_move(saturating_sub(limits.max_bytes, bytes_), limits.max_bytes, offer);
      if (step == Pool::Step::must_wait) break;
      if (step == Pool::Step::offered) {
        bytes_ += offer.target.size();
        ++moves_;
        return offer;
      }
    }
    current_ = nullptr;
    double lowest = 2;
    for (Pool* pool = pools_.front(); pool; pool = pools_.next(pool)) {
      if (const std::optional<double> fill = pool->plan_moves(); fill && *fill < lowest) {
        lowest = *fill;
        current_ = pool;
      }
    }
    if (!current_) break;
    PAVE_TRY(current_->reserve_moves(limits.max_bytes));
  }
  return Offer();
}

}  // namespace pave::core
