// What is held after most allocations have gone and the rest have been defragmented, beside VMA; and what
// statistics cost. Sizes are log-uniform from 256 B to 256 KiB.

#include <cmath>
#include <numeric>
#include <random>

#include "gpu/vulkan/device.h"
#include "measure.h"
#include "suites.h"
#ifdef PAVE_HAS_VMA
#include "vma_allocator.h"
#endif

namespace pave::bench {
namespace {

using tool::unwrap;
using tool::vulkan::Device;

uint64_t draw_size(std::mt19937_64& random) {
  const auto size =
      static_cast<uint64_t>(std::exp2(8 + 10 * (static_cast<double>(random() >> 11) * 0x1p-53)));
  return (size + 255) / 256 * 256;
}

struct Workload {
  Workload(size_t count, uint64_t seed) : sizes(count), freed(count) {
    std::mt19937_64 random(seed);
    for (uint64_t& size : sizes) size = draw_size(random);
    std::iota(freed.begin(), freed.end(), 0);
    std::ranges::shuffle(freed, random);
    for (; freed.size() > count / 100 * 97; freed.pop_back())
      live += static_cast<double>(sizes[freed.back()]);
  }

  std::vector<uint64_t> sizes;
  std::vector<size_t> freed;
  double live = 0;
};

struct Outcome {
  double held = 0;
  double moved = 0;
};

void end_frame(vk::Allocator& pave, uint64_t& frame) {
  unwrap(pave.report_completed(frame - 2));
  unwrap(pave.advance({.value = frame++}));
}

Outcome defragment_pave(const Device& device, const Workload& work) {
  vk::Allocator pave = device.create_allocator();
  std::vector<vk::Memory> all(work.sizes.size());
  for (size_t i = 0; i < all.size(); ++i) {
    all[i] = unwrap(pave.allocate({work.sizes[i], 256, UINT32_MAX}, {.movable = true, .user = &all[i]},
                                  vk::Contents::buffers_or_linear_images));
  }
  for (const size_t i : work.freed) all[i].reset();
  for (uint64_t frame = 2; frame < 200; end_frame(pave, frame)) {
    while (vk::Move move = unwrap(pave.next_move()))
      unwrap(move.replace(*static_cast<vk::Memory*>(move.user())));
  }
  const AllocatorStatistics memory = pave.statistics();
  return {static_cast<double>(memory.held_bytes), static_cast<double>(memory.copied_bytes)};
}

#ifdef PAVE_HAS_VMA
Outcome defragment_vma(const VmaCalls& calls, const Device& device, const Workload& work,
                       VmaDefragmentationFlags algorithm) {
  const Vma vma = create_vma(calls, device);
  VmaAllocationCreateInfo info{.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  VmaPoolCreateInfo pool{.flags = VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT, .priority = 0.5F};
  tool::vulkan::check(calls.vmaFindMemoryTypeIndex(vma.get(), UINT32_MAX, &info, &pool.memoryTypeIndex),
                      "vmaFindMemoryTypeIndex");
  tool::vulkan::check(calls.vmaCreatePool(vma.get(), &pool, &info.pool), "vmaCreatePool");
  std::vector<VmaAllocation> all(work.sizes.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const VkMemoryRequirements needs{work.sizes[i], 256, UINT32_MAX};
    tool::vulkan::check(calls.vmaAllocateMemory(vma.get(), &needs, &info, &all[i], nullptr),
                        "vmaAllocateMemory");
  }
  for (const size_t i : work.freed) calls.vmaFreeMemory(vma.get(), std::exchange(all[i], nullptr));

  const VmaDefragmentationInfo how{.flags = algorithm, .pool = info.pool};
  VmaDefragmentationContext context = nullptr;
  tool::vulkan::check(calls.vmaBeginDefragmentation(vma.get(), &how, &context), "vmaBeginDefragmentation");
  VmaDefragmentationPassMoveInfo pass{};
  while (calls.vmaBeginDefragmentationPass(vma.get(), context, &pass) == VK_INCOMPLETE &&
         calls.vmaEndDefragmentationPass(vma.get(), context, &pass) == VK_INCOMPLETE) {
  }
  VmaDefragmentationStats done{};
  calls.vmaEndDefragmentation(vma.get(), context, &done);
  VmaTotalStatistics memory{};
  calls.vmaCalculateStatistics(vma.get(), &memory);
  for (VmaAllocation allocation : all) calls.vmaFreeMemory(vma.get(), allocation);
  calls.vmaDestroyPool(vma.get(), info.pool);
  return {static_cast<double>(memory.total.statistics.blockBytes), static_cast<double>(done.bytesMoved)};
}
#endif

void add_defragmenting(const Device& device, size_t count, uint64_t seed, Report& report) {
  const Workload work(count, seed);
  const Outcome own = defragment_pave(device, work);
  Row held{fmt::format("Held / live after defragmenting, {}", count_name(count)),
           Unit::fraction,
           own.held / work.live,
           {},
           "",
           Target::figure_at_most(1.25)};
  Row moved{fmt::format("Moved / live, {}", count_name(count)),
            Unit::fraction,
            own.moved / work.live,
            {},
            "",
            Target::figure_at_most(1.2)};
#ifdef PAVE_HAS_VMA
  for (const auto& [name, algorithm] :
       {std::pair{"VMA fast", VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FAST_BIT},
        {"VMA balanced", VMA_DEFRAGMENTATION_FLAG_ALGORITHM_BALANCED_BIT},
        {"VMA full", VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FULL_BIT},
        {"VMA extensive", VMA_DEFRAGMENTATION_FLAG_ALGORITHM_EXTENSIVE_BIT}}) {
    const Outcome peer = defragment_vma(real_vma, device, work, algorithm);
    offer_peer(held, name, peer.held / work.live);
    if (held.peer_name == name)
      offer_peer(moved, name, peer.moved / work.live, [](double, double) { return true; });
  }
#endif
  report.add(held);
  report.add(moved);
#ifdef PAVE_HAS_VMA
  report.add({fmt::format("pave::vma: held / live after defragmenting, {}", count_name(count)),
              Unit::fraction, defragment_vma(pave_vma, device, work, 0).held / work.live, held.peer,
              held.peer_name});
#endif
}

/// Replaces a thousand random allocations a frame.
class Churn {
 public:
  static constexpr size_t live = 10'000;
  static constexpr size_t steps = 1000;

  Churn(const Device& device, bool keeps_statistics) : keeps_statistics_(keeps_statistics), all_(live) {
    vk::AllocatorDesc desc = device.allocator_desc();
    desc.diagnostics.history_frames = keeps_statistics ? 1000 : 0;
    pave_ = unwrap(vk::Allocator::create(desc));
  }

  double time_frame(std::span<const std::pair<size_t, uint64_t>> replaced) {
    const Clock::time_point start = Clock::now();
    const size_t categories = keeps_statistics_ ? 7 : 0;
    for (const auto& [slot, size] : replaced) {
      all_[slot] =
          unwrap(pave_.allocate({size, 256, UINT32_MAX},
                                {.category = static_cast<Category>((slot & categories) + (categories & 1))},
                                vk::Contents::buffers_or_linear_images));
    }
    end_frame(pave_, frame_);
    if (keeps_statistics_ && pave_.statistics().held_bytes < pave_.breakdown().categories[1].live_bytes)
      throw std::runtime_error("the statistics are wrong");
    return nanoseconds_since(start) / steps;
  }

 private:
  bool keeps_statistics_;
  vk::Allocator pave_;
  std::vector<vk::Memory> all_;
  uint64_t frame_ = 2;
};

struct ChurnTimes {
  double with = 0;
  double without = 0;
};

/// The two take turns by the frame, and swap places, so that both see the same machine.
ChurnTimes time_churns(const Device& device, std::mt19937_64& random, int keeper) {
  constexpr int frames = 4000;
  Churn churns[] = {{device, keeper == 0}, {device, keeper == 1}};
  std::vector<double> times[2];
  std::vector<std::pair<size_t, uint64_t>> replaced(Churn::steps);
  for (int frame = 0; frame < frames; ++frame) {
    for (auto& each : replaced) each = {random() % Churn::live, draw_size(random)};
    for (const int turn : {frame % 2, 1 - frame % 2}) {
      const double time = churns[turn].time_frame(replaced);
      if (frame >= frames / 4) times[turn].push_back(time);
    }
  }
  return {median(times[keeper]), median(times[1 - keeper])};
}

/// Where an allocator's tables happen to lie is worth 2% either way, so this is the median of several pairs.
void add_statistics(const Device& device, uint64_t seed, Report& report) {
  std::mt19937_64 random(seed);
  std::vector<ChurnTimes> pairs(9);
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = time_churns(device, random, static_cast<int>(i % 2));
  std::ranges::sort(pairs, {}, [](const ChurnTimes& times) { return times.with / times.without; });
  const ChurnTimes& middle = pairs[pairs.size() / 2];
  report.add({"Allocating with categories, history and statistics", Unit::nanoseconds, middle.with,
              middle.without, "without", Target::at_most(1.03)});
}

}  // namespace

void run_defragment(const Options& options, Report& report) {
  const tool::vulkan::Instance instance;
  const Device device(instance, instance.choose());
  for (const size_t count : {size_t{10'000}, size_t{100'000}})
    add_defragmenting(device, count, options.seed, report);
  add_statistics(device, options.seed, report);
}

}  // namespace pave::bench
