// RangeAllocator against VMA's virtual block. Both get the same requests, made before any timing, and are
// called through their public interfaces. Each row takes the best of VMA's strategies for that row.

#include <fmt/format.h>
#include <pave/range_allocator.h>
#include <pave/units.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <future>
#include <limits>
#include <map>
#include <memory>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "measure.h"
#include "suites.h"
#ifdef PAVE_HAS_VMA
#include "vma_calls.h"
#endif

namespace pave::bench {
namespace {

// Workloads

/// Sizes are log-uniform from 256 B to 1 MiB, and each request takes one of the alignments at random.
struct Mix {
  const char* name;
  std::span<const uint32_t> alignments;
  bool rounded;
};

constexpr uint32_t alignments[] = {256, 4_KiB, 64_KiB};
constexpr Mix one_alignment{"one alignment", std::span(alignments).first(1), true};
constexpr Mix mixed_rounded{"mixed, rounded", alignments, true};
constexpr Mix mixed_unrounded{"mixed, unrounded", alignments, false};

/// One request, and the slot in the caller's table of live ranges that it goes to.
struct Step {
  uint32_t size;
  uint32_t alignment;
  uint32_t slot;
};

/// Uses none of the standard distributions, whose results differ between libraries.
class Generator {
 public:
  Generator(const Mix& mix, uint64_t seed) : mix_(mix), random_(seed) {}

  Step step(size_t slot) {
    const uint32_t alignment = mix_.alignments[below(mix_.alignments.size())];
    auto size = static_cast<uint32_t>(std::exp2(8 + 12 * (static_cast<double>(random_() >> 11) * 0x1p-53)));
    if (mix_.rounded) size = (size + alignment - 1) / alignment * alignment;
    return {size, alignment, static_cast<uint32_t>(slot)};
  }
  size_t below(size_t count) { return random_() % count; }

 private:
  Mix mix_;
  std::mt19937_64 random_;
};

/// `fill` loads the capacity to a half. Each step of `churn` then replaces a random range.
struct Workload {
  Workload(const Mix& mix, size_t live, size_t pairs, uint64_t seed) {
    Generator generator(mix, seed);
    for (size_t slot = 0; slot < live; ++slot)
      capacity += 2 * uint64_t{fill.emplace_back(generator.step(slot)).size};
    for (size_t pair = 0; pair < pairs; ++pair) churn.push_back(generator.step(generator.below(live)));
  }

  uint64_t capacity = 0;
  std::vector<Step> fill;
  std::vector<Step> churn;
};

// Allocators

class PaveBlock {
 public:
  using Handle = Range;

  explicit PaveBlock(uint64_t capacity) : ranges_(RangeAllocator::create({.capacity = capacity}).value()) {}

  bool allocate(const Step& step, Handle& handle) {
    const Result<Range> range = ranges_.allocate(step.size, step.alignment);
    if (range) handle = *range;
    return range.has_value();
  }
  void free(const Handle& handle) { ranges_.free(handle).value(); }

 private:
  RangeAllocator ranges_;
};

#ifdef PAVE_HAS_VMA
template <VmaVirtualAllocationCreateFlags strategy, const VmaCalls& calls = real_vma>
class VmaBlock {
 public:
  struct Handle {
    VmaVirtualAllocation allocation;
    VkDeviceSize offset;
  };

  explicit VmaBlock(uint64_t capacity) {
    const VmaVirtualBlockCreateInfo info{.size = capacity};
    if (calls.vmaCreateVirtualBlock(&info, &block_) != VK_SUCCESS)
      throw std::runtime_error("VMA made no block");
  }
  VmaBlock(const VmaBlock&) = delete;
  VmaBlock& operator=(const VmaBlock&) = delete;
  ~VmaBlock() {
    calls.vmaClearVirtualBlock(block_);
    calls.vmaDestroyVirtualBlock(block_);
  }

  bool allocate(const Step& step, Handle& handle) {
    const VmaVirtualAllocationCreateInfo info{
        .size = step.size, .alignment = step.alignment, .flags = strategy};
    return calls.vmaVirtualAllocate(block_, &info, &handle.allocation, &handle.offset) == VK_SUCCESS;
  }
  void free(const Handle& handle) { calls.vmaVirtualFree(block_, handle.allocation); }

 private:
  VmaVirtualBlock block_ = nullptr;
};
#endif

/// Calls `visit<Block>(name)` for each of VMA's strategies but the one for lowest offsets, which walks every
/// range on every call: far too slow to run here, and in a trial it packed worse than min-memory.
template <class Visit>
void for_each_peer([[maybe_unused]] Visit visit) {
#ifdef PAVE_HAS_VMA
  visit.template operator()<VmaBlock<VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT>>("VMA min-time");
  visit.template operator()<VmaBlock<0>>("VMA default");
  visit.template operator()<VmaBlock<VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT>>(
      "VMA min-memory");
#endif
}

void require_room(bool allocated) {
  if (!allocated) throw std::runtime_error("a range was refused at half load");
}

// Churn

/// One allocator part of the way through a workload.
class Churner {
 public:
  virtual ~Churner() = default;
  /// Runs the next `pairs` of free and allocate, or fewer if `limit` passes. Returns the time for each.
  virtual double run(size_t pairs, Clock::duration limit) = 0;
};

template <class Block>
class BlockChurner final : public Churner {
 public:
  explicit BlockChurner(const Workload& workload)
      : block_(workload.capacity), handles_(workload.fill.size()), steps_(workload.churn) {}

  bool fill(std::span<const Step> steps, Clock::duration limit) {
    const auto deadline = Clock::now() + limit;
    for (const Step& step : steps) {
      require_room(block_.allocate(step, handles_[step.slot]));
      if (step.slot % steps_per_clock == 0 && Clock::now() > deadline) return false;
    }
    return true;
  }

  double run(size_t pairs, Clock::duration limit) override {
    const auto start = Clock::now();
    size_t done = 0;
    for (; done < pairs && Clock::now() - start < limit; done += steps_per_clock) {
      for (const Step& step : steps_.first(steps_per_clock)) {
        block_.free(handles_[step.slot]);
        require_room(block_.allocate(step, handles_[step.slot]));
      }
      steps_ = steps_.subspan(steps_per_clock);
    }
    return done == 0 ? infinity : nanoseconds(Clock::now() - start) / static_cast<double>(done);
  }

 private:
  static constexpr size_t steps_per_clock = 250;

  Block block_;
  std::vector<typename Block::Handle> handles_;
  std::span<const Step> steps_;
};

/// The time to free a random range and allocate another, with `live` ranges at half load. It includes the
/// caller's look-up of the handle, a cache miss of its own when many are live.
///
/// Each allocator is filled, and aged by twice as many replacements as it has ranges. They then take turns,
/// so that a drift in the machine's speed reaches all of them. A turn is several slices, of which the first
/// win the caches back, and an allocator's figure is its best slice. A strategy that needs microseconds a
/// call is cut short by time limits: it is aged less, or left out if it cannot even fill.
///
/// Gives the row of `RangeAllocator`, and then that of `pave::vma` if there is one.
std::vector<Row> measure_churn(const Mix& mix, size_t live, uint64_t seed) {
  using namespace std::chrono_literals;
  constexpr size_t turns = 5;
  constexpr size_t slices = 6;
  constexpr size_t slice = 50'000;
  const Workload workload(mix, live, 2 * live + turns * slices * slice, seed);

  struct Entrant {
    const char* name;
    std::unique_ptr<Churner> churner;
    double best = infinity;
  };
  std::vector<Entrant> entrants;
  const auto enter = [&]<class Block>(const char* name, Clock::duration limit = 2s) {
    auto churner = std::make_unique<BlockChurner<Block>>(workload);
    if (!churner->fill(workload.fill, limit)) return;
    churner->run(2 * live, limit);
    entrants.push_back({name, std::move(churner)});
  };
  enter.operator()<PaveBlock>("Range churn", 1h);
#ifdef PAVE_HAS_VMA
  enter.operator()<VmaBlock<0, pave_vma>>("pave::vma: virtual block", 1h);
#endif
  const size_t own_count = entrants.size();
  for_each_peer(enter);

  for (size_t turn = 0; turn < turns; ++turn) {
    for (Entrant& entrant : entrants) {
      for (size_t i = 0; i < slices; ++i)
        entrant.best = std::min(entrant.best, entrant.churner->run(slice, 20ms));
    }
  }
  std::vector<Row> rows;
  for (const Entrant& own : std::span(entrants).first(own_count)) {
    rows.push_back({.workload = fmt::format("{}, {}, {} live", own.name, mix.name, count_name(live)),
                    .pave = own.best,
                    .target = Target::times_less(2)});
    for (const Entrant& peer : std::span(entrants).subspan(own_count))
      offer_peer(rows.back(), peer.name, peer.best);
  }
  return rows;
}

Row geometric_mean(std::span<const Row> rows) {
  Row mean{.workload = "Range churn, one alignment, geometric mean",
           .pave = 1,
           .peer = 1,
           .peer_name = "VMA",
           .target = Target::times_less(3)};
  const double exponent = 1 / static_cast<double>(rows.size());
  for (const Row& row : rows) {
    mean.pave *= std::pow(row.pave, exponent);
    mean.peer =
        mean.peer && row.peer ? std::optional(*mean.peer * std::pow(*row.peer, exponent)) : std::nullopt;
  }
  return mean;
}

void report_churn(uint64_t seed, Report& report) {
  constexpr size_t counts[] = {1'000, 100'000, 1'000'000};
  std::vector<Row> through_vma;
  const auto measure = [&](const Mix& mix, size_t live) {
    const std::vector<Row> rows = measure_churn(mix, live, seed);
    through_vma.insert(through_vma.end(), rows.begin() + 1, rows.end());
    return rows.front();
  };
  std::vector<Row> plain;
  for (const size_t live : counts) report.add(plain.emplace_back(measure(one_alignment, live)));
  report.add(geometric_mean(plain));

  for (const Mix& mix : {mixed_rounded, mixed_unrounded}) {
    for (size_t i = 0; i < std::size(counts); ++i) {
      Row row = measure(mix, counts[i]);
      report.add(row);
      row.peer = plain[i].pave;
      row.peer_name = "Pave, one alignment";
      row.target = Target::at_most(2);
      report.add(row);
    }
  }
  for (const Row& row : through_vma) report.add(row);
}

// Worst operation

/// The longest single call while filling to a million ranges. An allocator's own pause comes at the same
/// call in every run, and the scheduler's does not; so each call's time is its least over several runs, and
/// the figure is the greatest of those. Freed memory goes back to the system before each run, where the C
/// library allows, so that every run pays for its page faults.
template <class Block>
double worst_allocation(const Workload& workload) {
  constexpr int runs = 5;
  std::vector<Clock::duration> least(workload.fill.size(), Clock::duration::max());
  for (int run = 0; run < runs; ++run) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    Block block(workload.capacity);
    for (const Step& step : workload.fill) {
      typename Block::Handle handle{};
      const auto start = Clock::now();
      require_room(block.allocate(step, handle));
      least[step.slot] = std::min(least[step.slot], Clock::now() - start);
    }
  }
  return nanoseconds(std::ranges::max(least));
}

Row measure_worst(uint64_t seed) {
  const Workload workload(one_alignment, 1'000'000, 0, seed);
  Row row{.workload = "Worst range operation, filling to 1M",
          .pave = worst_allocation<PaveBlock>(workload),
          .target = Target::times_less(50)};
  for_each_peer(
      [&]<class Block>(const char* name) { offer_peer(row, name, worst_allocation<Block>(workload)); });
  return row;
}

// Packing

/// The capacity is 10,000 ranges of the mean size. It is filled to a half; from then on random ranges are
/// replaced, and one is added after every 32, until a request is refused.
struct Ramp {
  static constexpr uint64_t capacity = uint64_t{10'000} * 126'000;

  Ramp(const Mix& mix, uint64_t seed) {
    Generator generator(mix, seed);
    std::vector<uint32_t> sizes;
    bool half_full = false;
    for (uint64_t live = 0; live <= capacity;) {
      half_full |= live >= capacity / 2;
      const bool adds = !half_full || steps.size() % 33 == 0;
      const Step step = generator.step(adds ? sizes.size() : generator.below(sizes.size()));
      if (adds) sizes.push_back(0);
      live = live - std::exchange(sizes[step.slot], step.size) + step.size;
      steps.push_back(step);
    }
  }

  /// The last one passes the capacity.
  std::vector<Step> steps;
};

template <class Block>
double load_at_refusal(const Ramp& ramp) {
  Block block(Ramp::capacity);
  std::vector<std::pair<typename Block::Handle, uint32_t>> slots;
  uint64_t live = 0;
  for (const Step& step : ramp.steps) {
    if (step.slot == slots.size()) slots.emplace_back();
    auto& [handle, size] = slots[step.slot];
    if (size != 0) block.free(handle);
    live -= size;
    if (!block.allocate(step, handle)) break;
    size = step.size;
    live += size;
  }
  return static_cast<double>(live) / Ramp::capacity;
}

/// Live bytes ÷ capacity at the first refusal. One ramp's figure is mostly chance, give or take 0.01, so this
/// is the mean over many; the peer is the strategy with the best mean.
Row measure_packing(const Mix& mix, uint64_t ramps, uint64_t seed) {
  Row row{.workload = fmt::format("Load at first refusal, {}", mix.name),
          .unit = Unit::fraction,
          .target = Target::at_least(1)};
  using Loads = std::map<std::string, double>;
  const auto run_ramp = [&](uint64_t index) {
    const Ramp ramp(mix, seed * ramps + index);
    Loads loads;
    for_each_peer([&]<class Block>(const char* name) { loads[name] = load_at_refusal<Block>(ramp); });
    return std::pair(load_at_refusal<PaveBlock>(ramp), loads);
  };
  // Nothing is timed here, so ramps can run side by side.
  constexpr uint64_t at_once = 8;
  Loads peers;
  for (uint64_t first = 0; first < ramps; first += at_once) {
    std::vector<std::future<std::pair<double, Loads>>> running;
    for (uint64_t index = first; index < std::min(first + at_once, ramps); ++index) {
      running.push_back(std::async(std::launch::async, run_ramp, index));
    }
    for (auto& ramp : running) {
      const auto [own, others] = ramp.get();
      row.pave += own / static_cast<double>(ramps);
      for (const auto& [name, load] : others) peers[name] += load / static_cast<double>(ramps);
    }
  }
  for (const auto& [name, load] : peers) offer_peer(row, name.c_str(), load, std::greater{});
  return row;
}

}  // namespace

void run_ranges(const Options& options, Report& report) {
  std::fputs("ranges: worst operation\n", stderr);
  const Row worst = measure_worst(options.seed);
  std::fputs("ranges: churn\n", stderr);
  report_churn(options.seed, report);
  report.add(worst);
  std::fputs("ranges: packing\n", stderr);
  report.add(measure_packing(one_alignment, 192, options.seed));
  report.add(measure_packing(mixed_rounded, 192, options.seed));
  // VMA takes far longer over these.
  report.add(measure_packing(mixed_unrounded, 48, options.seed));
#ifndef PAVE_HAS_VMA
  report.note("Rows against VMA are skipped: vk_mem_alloc.h was not found when this was built.");
#endif
}

}  // namespace pave::bench
