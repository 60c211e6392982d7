// Allocating memory and creating buffers, against VMA on the same device. Both get the same requests, made
// before any timing. Sizes are log-uniform from 256 B to 256 KiB, and each step replaces a random live
// allocation.

#include <fmt/core.h>

#include <atomic>
#include <barrier>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <thread>

#include "gpu/vulkan/device.h"
#include "measure.h"
#include "suites.h"
#ifdef PAVE_HAS_VMA
#include "vma_allocator.h"
#endif

namespace pave::bench {
namespace {

using tool::vulkan::Device;

struct Step {
  uint32_t size;
  uint32_t slot;
};

/// The first `live` steps fill the slots.
std::vector<Step> make_steps(size_t live, size_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Step> steps;
  for (size_t i = 0; i < live + count; ++i) {
    const auto size =
        static_cast<uint32_t>(std::exp2(8 + 10 * (static_cast<double>(random() >> 11) * 0x1p-53)));
    steps.push_back({(size + 255) / 256 * 256, static_cast<uint32_t>(i < live ? i : random() % live)});
  }
  return steps;
}

enum class Kind { memory, buffer, slice };

VkBufferCreateInfo buffer_info(uint32_t size) {
  return {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
}

/// An allocator, and the live allocations of each thread that uses it.
class Entrant {
 public:
  virtual ~Entrant() = default;
  virtual void run(size_t thread, std::span<const Step> steps) = 0;
  [[nodiscard]] virtual uint64_t held_bytes() const = 0;
};

/// It releases at once, as VMA does, or else by the frame model, with a thousand steps to a frame and two in
/// flight.
template <Kind kind, bool by_frames = false>
class PaveEntrant final : public Entrant {
 public:
  PaveEntrant(const vk::AllocatorDesc& desc, size_t threads, size_t live)
      : pave_(vk::Allocator::create(desc).value()), slots_(threads) {
    for (auto& slots : slots_) slots.resize(live);
  }

  void run(size_t thread, std::span<const Step> steps) override {
    auto& slots = slots_[thread];
    for (size_t done = 0; const Step& step : steps) {
      auto& slot = slots[step.slot];
      by_frames ? slot.reset() : slot.reset_now();
      if constexpr (kind == Kind::memory) {
        slot =
            pave_.allocate({step.size, 256, UINT32_MAX}, {}, vk::Contents::buffers_or_linear_images).value();
      } else {
        slot = pave_.create_buffer(buffer_info(step.size), {.shared = kind == Kind::slice}).value();
      }
      if (by_frames && ++done % 1000 == 0) {
        pave_.report_completed(frame_ - 2).value();
        pave_.advance({.value = frame_++}).value();
      }
    }
  }

  [[nodiscard]] uint64_t held_bytes() const override { return pave_.statistics().held_bytes; }

 private:
  vk::Allocator pave_;
  std::vector<std::vector<std::conditional_t<kind == Kind::memory, vk::Memory, vk::Buffer>>> slots_;
  uint64_t frame_ = 2;
};

/// The driver's part of a buffer, with no allocator: all are bound at the start of one allocation.
class DriverEntrant final : public Entrant {
 public:
  DriverEntrant(const Device& device, size_t live)
      : device_(device.handle()),
        pave_(device.create_allocator()),
        memory_(pave_.allocate({1_MiB, 1, UINT32_MAX}, {.dedicated = true}).value()),
        slots_(live) {
    const auto load = [&]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(vkGetDeviceProcAddr(device_, name));
    };
    load(create_, "vkCreateBuffer");
    load(query_, "vkGetBufferMemoryRequirements");
    load(bind_, "vkBindBufferMemory");
    load(destroy_, "vkDestroyBuffer");
  }
  ~DriverEntrant() override {
    for (VkBuffer buffer : slots_) destroy_(device_, buffer, nullptr);
  }

  void run(size_t /*thread*/, std::span<const Step> steps) override {
    VkDeviceMemory memory = memory_.memory();
    for (const Step& step : steps) {
      VkBuffer& buffer = slots_[step.slot];
      const VkBufferCreateInfo info = buffer_info(step.size);
      VkMemoryRequirements needs;
      destroy_(device_, buffer, nullptr);
      tool::vulkan::check(create_(device_, &info, nullptr, &buffer), "vkCreateBuffer");
      query_(device_, buffer, &needs);
      tool::vulkan::check(bind_(device_, buffer, memory, 0), "vkBindBufferMemory");
    }
  }
  [[nodiscard]] uint64_t held_bytes() const override { return memory_.size(); }

 private:
  VkDevice device_;
  vk::Allocator pave_;
  vk::Memory memory_;
  std::vector<VkBuffer> slots_;
  PFN_vkCreateBuffer create_ = nullptr;
  PFN_vkGetBufferMemoryRequirements query_ = nullptr;
  PFN_vkBindBufferMemory bind_ = nullptr;
  PFN_vkDestroyBuffer destroy_ = nullptr;
};

#ifdef PAVE_HAS_VMA
class VmaEntrant final : public Entrant {
 public:
  VmaEntrant(Vma vma, Kind kind, VmaAllocationCreateFlags strategy, size_t threads, size_t live,
             bool has_pool = true)
      : calls_(*vma.get_deleter().calls),
        vma_(std::move(vma)),
        kind_(kind),
        info_{.flags = strategy, .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT},
        slots_(threads, std::vector<Slot>(live)) {
    if (kind != Kind::memory || !has_pool) return;
    // This is how VMA is told, as Pave is, that the memory holds only buffers.
    VmaPoolCreateInfo pool{.flags = VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT, .priority = 0.5F};
    tool::vulkan::check(calls_.vmaFindMemoryTypeIndex(vma_.get(), UINT32_MAX, &info_, &pool.memoryTypeIndex),
                        "vmaFindMemoryTypeIndex");
    tool::vulkan::check(calls_.vmaCreatePool(vma_.get(), &pool, &info_.pool), "vmaCreatePool");
  }
  ~VmaEntrant() override {
    for (const auto& slots : slots_) {
      for (const Slot& slot : slots) calls_.vmaDestroyBuffer(vma_.get(), slot.buffer, slot.allocation);
    }
    calls_.vmaDestroyPool(vma_.get(), info_.pool);
  }

  void run(size_t thread, std::span<const Step> steps) override {
    for (std::vector<Slot>& slots = slots_[thread]; const Step& step : steps) {
      Slot& slot = slots[step.slot];
      if (kind_ == Kind::memory) {
        const VkMemoryRequirements needs{step.size, 256, UINT32_MAX};
        calls_.vmaFreeMemory(vma_.get(), slot.allocation);
        tool::vulkan::check(calls_.vmaAllocateMemory(vma_.get(), &needs, &info_, &slot.allocation, nullptr),
                            "vmaAllocateMemory");
      } else {
        const VkBufferCreateInfo info = buffer_info(step.size);
        calls_.vmaDestroyBuffer(vma_.get(), slot.buffer, slot.allocation);
        tool::vulkan::check(
            calls_.vmaCreateBuffer(vma_.get(), &info, &info_, &slot.buffer, &slot.allocation, nullptr),
            "vmaCreateBuffer");
      }
    }
  }

  [[nodiscard]] uint64_t held_bytes() const override {
    VmaTotalStatistics statistics;
    calls_.vmaCalculateStatistics(vma_.get(), &statistics);
    return statistics.total.statistics.blockBytes;
  }

 private:
  struct Slot {
    VkBuffer buffer;
    VmaAllocation allocation;
  };

  const VmaCalls& calls_;
  Vma vma_;
  Kind kind_;
  VmaAllocationCreateInfo info_;
  std::vector<std::vector<Slot>> slots_;
};

constexpr std::pair<const char*, VmaAllocationCreateFlags> strategies[] = {
    {"VMA default", 0},
    {"VMA min-time", VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT},
    {"VMA min-memory", VMA_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT}};
#endif

/// The wall time of a step, with `live` allocations split among the threads. The entrant is filled, and aged
/// by twice as many steps; its figure is the best of the slices that follow. Threads start each slice
/// together.
double time_step(Entrant& entrant, size_t threads, size_t live, uint64_t seed) {
  constexpr size_t slices = 8;
  const size_t slice = threads == 1 ? 30'000 : 400'000 / threads;
  const size_t each = live / threads;
  double best = infinity;
  Clock::time_point start;
  bool running = false;
  std::barrier together(static_cast<ptrdiff_t>(threads), [&]() noexcept {
    if (std::exchange(running, true))
      best = std::min(best, nanoseconds_since(start) / static_cast<double>(slice * threads));
    start = Clock::now();
  });
  const auto work = [&](size_t thread) {
    const std::vector<Step> all = make_steps(each, 2 * each + slices * slice, seed * threads + thread);
    entrant.run(thread, std::span(all).first(3 * each));
    for (size_t i = 0; i < slices; ++i) {
      together.arrive_and_wait();
      entrant.run(thread, std::span(all).subspan(3 * each + i * slice, slice));
    }
    together.arrive_and_wait();
  };
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (size_t thread = 0; thread < threads; ++thread) workers.emplace_back(work, thread);
  workers.clear();
  return best;
}

/// Entrants take turns for a few rounds, so that a drift in the machine's speed reaches all of them. Each is
/// made anew, since together they would not fit a small device.
class Race {
 public:
  Race(const Device& device, size_t live, uint64_t seed) : device_(device), live_(live), seed_(seed) {}

  template <Kind kind, bool by_frames = false>
  void enter_pave(const char* name, size_t threads = 1) {
    enter(name, threads, [this, threads] {
      return std::make_unique<PaveEntrant<kind, by_frames>>(device_.allocator_desc(), threads,
                                                            live_ / threads);
    });
  }

  void enter_driver(const char* name) {
    enter(name, 1, [this] { return std::make_unique<DriverEntrant>(device_, live_); });
  }

  void enter_vma([[maybe_unused]] const char* name, [[maybe_unused]] Kind kind) {
#ifdef PAVE_HAS_VMA
    for (const auto& [strategy, flags] : strategies) {
      enter(name, 1, [this, kind, each = flags] {
        return std::make_unique<VmaEntrant>(create_vma(real_vma, device_), kind, each, 1, live_);
      });
    }
#endif
  }

  /// In the default pools, as most of VMA's users allocate.
  void enter_pave_vma([[maybe_unused]] const char* name, [[maybe_unused]] Kind kind,
                      [[maybe_unused]] size_t threads = 1) {
#ifdef PAVE_HAS_VMA
    enter(name, threads, [this, kind, threads] {
      return std::make_unique<VmaEntrant>(create_vma(pave_vma, device_), kind, 0, threads, live_ / threads,
                                          false);
    });
#endif
  }

  /// The best time under each name.
  [[nodiscard]] std::map<std::string, double> run() const {
    constexpr int rounds = 3;
    std::map<std::string, double> best;
    for (int round = 0; round < rounds; ++round) {
      for (const auto& [name, threads, create] : entries_) {
        double& figure = best.try_emplace(name, infinity).first->second;
        figure = std::min(figure, time_step(*create(), threads, live_, seed_));
      }
    }
    return best;
  }

 private:
  struct Entry {
    const char* name;
    size_t threads;
    std::function<std::unique_ptr<Entrant>()> create;
  };

  void enter(const char* name, size_t threads, const std::function<std::unique_ptr<Entrant>()>& create) {
    entries_.push_back({name, threads, create});
  }

  const Device& device_;
  size_t live_;
  uint64_t seed_;
  std::vector<Entry> entries_;
};

void add_churn(const Device& device, size_t live, uint64_t seed, Report& report) {
  std::fprintf(stderr, "memory: %zu live\n", live);
  Race race(device, live, seed);
  race.enter_pave<Kind::memory>("memory");
  race.enter_pave<Kind::memory, true>("by frames");
  race.enter_vma("VMA memory", Kind::memory);
  race.enter_pave_vma("pave::vma memory", Kind::memory);
  race.enter_pave_vma("pave::vma 2", Kind::memory, 2);
  race.enter_pave<Kind::memory>("2", 2);
  if (std::thread::hardware_concurrency() >= 16) race.enter_pave<Kind::memory>("16", 16);
  race.enter_pave<Kind::buffer>("buffer");
  race.enter_pave<Kind::slice>("slice");
  race.enter_driver("driver");
  race.enter_vma("VMA buffer", Kind::buffer);
  race.enter_pave_vma("pave::vma buffer", Kind::buffer);
  const std::map<std::string, double> times = race.run();

  const auto add = [&](const char* workload, const char* own, const char* peer, const char* peer_name,
                       Target target) {
    if (!times.contains(own)) return;
    report.add({fmt::format("{}, {} live", workload, count_name(live)), Unit::nanoseconds, times.at(own),
                times.contains(peer) ? std::optional(times.at(peer)) : std::nullopt, peer_name, target});
  };
  add("Allocate and free memory", "memory", "VMA memory", "VMA", Target::times_less(4));
  add("The same, retired by frames", "by frames", "VMA memory", "VMA, at once", {});
  add("The same on 2 threads", "2", "memory", "Pave, 1 thread", Target::times_less(1.6));
  add("The same on 16 threads", "16", "memory", "Pave, 1 thread", Target::times_less(1.6));
  add("Create and destroy a buffer", "buffer", "VMA buffer", "VMA", Target::times_less(2));
  add("The same against no allocator at all", "buffer", "driver", "the driver alone", {});
  add("The same as a slice", "slice", "VMA buffer", "VMA", Target::times_less(10));
  add("pave::vma: allocate and free memory", "pave::vma memory", "VMA memory", "VMA", Target::times_less(4));
  add("pave::vma: the same on 2 threads", "pave::vma 2", "pave::vma memory", "1 thread",
      Target::times_less(1.6));
  add("pave::vma: create and destroy a buffer", "pave::vma buffer", "VMA buffer", "VMA", {});
}

/// What each takes through its host allocation hooks for 100,000 allocations, once aged.
void add_host_bytes(const Device& device, uint64_t seed, Report& report) {
  constexpr size_t live = 100'000;
  const std::vector<Step> steps = make_steps(live, 2 * live, seed);
  size_t bytes = 0;
  vk::AllocatorDesc desc = device.allocator_desc();
  desc.host = {[](void* total, size_t size, size_t alignment) {
                 *static_cast<size_t*>(total) += size;
                 return ::operator new(size, std::align_val_t{alignment});
               },
               [](void* total, void* memory, size_t size, size_t alignment) {
                 *static_cast<size_t*>(total) -= size;
                 ::operator delete(memory, std::align_val_t{alignment});
               },
               &bytes};
  double own = 0;
  Row held{"Device memory held, 100k live", Unit::bytes};
  {
    PaveEntrant<Kind::memory> pave(desc, 1, live);
    pave.run(0, steps);
    own = static_cast<double>(bytes) / live;
    held.pave = static_cast<double>(pave.held_bytes());
  }
  report.add({"Host bytes for each allocation", Unit::bytes, own, 96, "limit", Target::at_most(1)});
  Row row{"The same, with the caller's handle", Unit::bytes, own + sizeof(vk::Memory)};
#ifdef PAVE_HAS_VMA
  using Sizes = std::map<void*, std::pair<size_t, std::align_val_t>>;
  Sizes sizes;
  const VkAllocationCallbacks callbacks{
      .pUserData = &sizes,
      .pfnAllocation =
          [](void* all, size_t size, size_t alignment, VkSystemAllocationScope) {
            void* memory = ::operator new(size, std::align_val_t{alignment});
            static_cast<Sizes*>(all)->try_emplace(memory, size, std::align_val_t{alignment});
            return memory;
          },
      .pfnReallocation = [](void*, void*, size_t, size_t, VkSystemAllocationScope) -> void* {
        return nullptr;
      },
      .pfnFree =
          [](void* all, void* memory) {
            if (memory) ::operator delete(memory, static_cast<Sizes*>(all)->extract(memory).mapped().second);
          }};
  VmaEntrant vma(create_vma(real_vma, device, &callbacks), Kind::memory, 0, 1, live);
  vma.run(0, steps);
  for (const auto& [memory, size] : sizes) bytes += size.first;
  offer_peer(row, "VMA", static_cast<double>(bytes) / live + sizeof(void*));
  offer_peer(held, "VMA", static_cast<double>(vma.held_bytes()));
#endif
  report.add(row);
  report.add(held);
}

void add_first_buffer(const Device& device, Report& report) {
  const VkBufferCreateInfo info = buffer_info(256);
  vk::Allocator pave = device.create_allocator();
  const vk::Buffer buffer = pave.create_buffer(info).value();
  report.add({"Held for a first 256-byte buffer", Unit::bytes,
              static_cast<double>(pave.statistics().held_bytes), 2_MiB, "limit", Target::at_most(1)});
}

}  // namespace

void run_memory(const Options& options, Report& report) {
  const tool::vulkan::Instance instance;
  const Device device(instance, instance.choose());
  report.note(fmt::format("Memory and buffers were allocated on {}.", device.adapter().name()));
  for (const size_t live : {size_t{10'000}, size_t{100'000}}) add_churn(device, live, options.seed, report);
  add_host_bytes(device, options.seed, report);
  add_first_buffer(device, report);
}

}  // namespace pave::bench
