#include "memory/accounts.h"

#include "memory/context.h"
#include "memory/survey.h"

namespace pave::core {
namespace {

constexpr uint64_t Statistics::* parts[] = {&Statistics::live_bytes,     &Statistics::padding_bytes,
                                            &Statistics::retiring_bytes, &Statistics::lingering_bytes,
                                            &Statistics::spare_bytes,    &Statistics::free_bytes};

class HeapShares final : public Survey {
 public:
  explicit HeapShares(const DeviceTraits& device) : device_(device) {}

  void block(const Block& block) override { backing(block.type, block.size); }
  void backing(uint32_t type, uint64_t size) override { held[device_.types[type].heap] += size; }

  uint64_t held[Budgets::max_heaps] = {};

 private:
  const DeviceTraits& device_;
};

}  // namespace

void add_parts(Statistics& total, const Statistics& part) {
  for (const auto each : parts) total.*each += part.*each;
  total.held_bytes += part.held_bytes;
}

// Few resources span heaps, and for those each part goes by the heap's share, with the rounding made good.
void Resource::add_by_heap(const Statistics& account, std::span<HeapStatistics> heaps) const {
  HeapShares shares(context_.device);
  survey(shares);
  Statistics left = account;
  for (size_t heap = 0; heap < heaps.size(); ++heap) {
    if (shares.held[heap] == 0) continue;
    const double share = static_cast<double>(shares.held[heap]) / static_cast<double>(left.held_bytes);
    Statistics own;
    const auto take = [&](uint64_t Statistics::* part, uint64_t wanted) {
      const uint64_t bytes = std::min({wanted, left.*part, shares.held[heap] - own.held_bytes});
      own.*part += bytes;
      own.held_bytes += bytes;
      left.*part -= bytes;
    };
    for (const auto part : parts)
      take(part, static_cast<uint64_t>(static_cast<double>(left.*part) * std::min(share, 1.0)));
    for (const auto part : parts) take(part, UINT64_MAX);
    left.held_bytes -= own.held_bytes;
    add_parts(heaps[heap], own);
  }
}

Result<> Accounts::open(uint32_t history_frames) {
  history_frames_ = history_frames;
  return history_frames > 0 ? history_.reserve_more(history_frames, "the history of frames") : Result<>();
}

AllocatorStatistics Accounts::totals() const {
  AllocatorStatistics total;
  context_.for_each_resource([&](const Resource& resource) {
    const Statistics own = resource.account();
    add_parts(total, own);
    total.copied_bytes += own.copied_bytes;
  });
  context_.chunks.add_to(total);
  total.retiring_bytes += total.unbinding_bytes;
  total.spare_bytes += context_.zeros.held_bytes();
  context_.heaps.add_to(total);
  context_.binds.add_to(total);
  total.reserved_bytes = context_.address_space.reserved();
  return total;
}

Breakdown Accounts::breakdown() {
  Breakdown all{.heap_count = context_.device.heap_count};
  const std::span heaps(all.heaps, all.heap_count);
  context_.for_each_resource([&](const Resource& resource) {
    const Statistics account = resource.account();
    resource.add_by_heap(account, heaps);
    resource.add_by_category(account, all.categories);
  });
  context_.chunks.add_unbinding(context_.device, heaps);
  for (uint32_t heap = 0; heap < all.heap_count; ++heap) {
    const uint64_t owned = heaps[heap].held_bytes;
    context_.heaps.describe(heap, heaps[heap]);
    heaps[heap].spare_bytes = saturating_sub(heaps[heap].held_bytes, owned);
  }

  const std::scoped_lock lock(mutex_);
  for (uint32_t category = 0; category < max_categories; ++category) {
    CategoryStatistics& own = all.categories[category];
    own.peak_held_bytes = category_peaks_[category] = std::max(category_peaks_[category], own.held_bytes);
  }
  return all;
}

void Accounts::end_frame(uint64_t frame) {
  if (history_frames_ == 0) return;
  const AllocatorStatistics now = totals();
  const std::scoped_lock lock(mutex_);
  if (history_.tail() - history_.head() == history_frames_) history_.pop();
  history_.push({frame, now.live_bytes, now.retiring_bytes, now.held_bytes});
}

size_t Accounts::history(std::span<FrameMemory> frames) {
  const std::scoped_lock lock(mutex_);
  const auto count =
      static_cast<size_t>(std::min<uint64_t>(frames.size(), history_.tail() - history_.head()));
  for (size_t i = 0; i < count; ++i) frames[i] = history_[history_.tail() - count + i];
  return count;
}

}  // namespace pave::core
