// The streamer's memory on a fly-through, and its host time.

#include <cstring>
#include <random>

#include "gpu/vulkan/harness.h"
#include "measure.h"
#include "streaming/flight.h"
#include "suites.h"

namespace pave::bench {
namespace {

using example::Terrain;
using tool::unwrap;
using tool::vulkan::Harness;

constexpr uint64_t budget = 40_MiB;

vk::Streamer create_streamer(vk::Allocator& gpu, const Terrain& terrain) {
  return unwrap(gpu.create_streamer(
      {.layout = terrain.layout(), .budget = budget, .usage = Harness::writable, .retry_delay = 2}));
}

/// From the frame in which the first view is complete.
void add_flight(const Harness& device, const Terrain& terrain, uint64_t seed, Report& report) {
  constexpr int frames = 400;
  vk::Allocator gpu = device.create_allocator();
  vk::Streamer streamer = create_streamer(gpu, terrain);
  example::Flight flight(device, gpu, terrain, streamer);
  const auto phase = static_cast<float>(seed % 1000);
  const bool loaded = flight.hover(terrain.view(0, phase));

  Row most{"Streaming: most held", Unit::bytes, 0, budget, "budget", Target::at_most(1)};
  Row worst{"Streaming: held in the worst frame", Unit::bytes, 0, 1, "resident", Target::at_most(1.3)};
  for (int frame = 1; frame <= frames; ++frame) {
    flight.frame(terrain.view(static_cast<float>(frame) / frames, phase));
    const auto held = static_cast<double>(streamer.statistics().held_bytes);
    const auto resident = static_cast<double>(streamer.statistics().live_bytes);
    most.pave = std::max(most.pave, held);
    if (held / resident <= worst.pave / *worst.peer) continue;
    worst.pave = held;
    worst.peer = resident;
  }
  if (!loaded || flight.wrong() > 0) throw std::runtime_error("streaming gave a wrong cluster");
  report.add(most);
  report.add(worst);
}

/// Stands in for a function of the driver's, and keeps the time that it takes.
double driver_time = 0;
template <auto& function, class = std::remove_reference_t<decltype(function)>>
struct Timed;
template <auto& function, class Returned, class... Arguments>
struct Timed<function, Returned(Arguments...)> {
  static Returned call(Arguments... arguments) {
    struct Watch {
      Clock::time_point start = Clock::now();
      ~Watch() { driver_time += nanoseconds_since(start); }
    } const watch;
    return function(arguments...);
  }
};

/// The budget is full. Each frame asks for `fresh` pages that are absent, each of which is loaded and
/// displaces another, and again for the latest of the earlier ones. They come as sets of siblings, in patches
/// of 40.
Row time_requests(const Harness& device, const Terrain& terrain, uint64_t seed, uint32_t fresh,
                  Report& report) {
  constexpr uint32_t requests = 1000;
  constexpr uint32_t patch = 40;
  const uint32_t frames = 200 * requests / fresh;
  vk::AllocatorDesc desc = device.allocator_desc();
#define PAVE_TIME(function) desc.functions.function = Timed<function>::call
  PAVE_TIME(vkAllocateMemory);
  PAVE_TIME(vkFreeMemory);
  PAVE_TIME(vkMapMemory);
  PAVE_TIME(vkFlushMappedMemoryRanges);
  PAVE_TIME(vkInvalidateMappedMemoryRanges);
  PAVE_TIME(vkCreateBuffer);
  PAVE_TIME(vkDestroyBuffer);
  PAVE_TIME(vkBindBufferMemory);
  PAVE_TIME(vkGetPhysicalDeviceMemoryProperties2);
  PAVE_TIME(vkGetSemaphoreCounterValue);
  PAVE_TIME(vkQueueBindSparse);
  PAVE_TIME(vkCmdCopyBuffer);
  PAVE_TIME(vkCmdPipelineBarrier);
#undef PAVE_TIME
  vk::Allocator gpu = unwrap(vk::Allocator::create(desc));
  vk::Streamer streamer = unwrap(gpu.create_streamer({.layout = terrain.layout(), .budget = 2 * budget}));
  Harness::FrameLoop loop(device);

  std::mt19937_64 random(seed);
  const uint32_t first_leaf = terrain.layout().page_count() / 4;
  const std::vector<std::byte> bytes(8_KiB);
  std::vector<double> times, whole_times;
  std::vector<std::pair<PageLoad, PageStaging>> staged;
  uint64_t loads = 0;
  std::vector<uint32_t> pages;
  for (uint32_t frame = 0; frame < frames; ++frame) {
    if (frame > 0) pages.erase(pages.begin(), pages.begin() + fresh);
    while (pages.size() < requests) {
      const auto first = static_cast<uint32_t>(first_leaf + random() % (3 * first_leaf - patch) / 4 * 4);
      for (uint32_t page = first; page < first + patch && pages.size() < requests; ++page) {
        if (!streamer.is_resident(page)) pages.push_back(page);
      }
    }
    staged.clear();
    VkCommandBuffer cmd = loop.begin();

    driver_time = 0;
    const Clock::time_point start = Clock::now();
    for (const uint32_t page : pages)
      unwrap(streamer.request(page, static_cast<uint16_t>(page / patch % 100)));
    unwrap(streamer.update(cmd));
    while (const std::optional<PageLoad> load = streamer.next_load())
      staged.emplace_back(*load, unwrap(streamer.stage(*load)));
    const Clock::time_point copying = Clock::now();
    for (const auto& [load, staging] : staged) std::memcpy(staging.bytes().data(), bytes.data(), load.size);
    const double copy_time = nanoseconds_since(copying);
    for (auto& [load, staging] : staged) unwrap(streamer.supply(load, std::move(staging)));
    const vk::Point ready = unwrap(gpu.advance(loop.point()));
    const double whole_time = nanoseconds_since(start);

    if (frame >= frames / 2) {
      times.push_back(whole_time - driver_time - copy_time);
      whole_times.push_back(whole_time);
      loads += staged.size();
    }
    loop.submit(ready);
    // Or a CPU driver would compete with the next frame.
    loop.wait(loop.point());
  }
  report.note(fmt::format(
      "With {} absent, a frame started {} loads, and took {:.2f} ms with the copying and the driver.", fresh,
      loads / times.size(), median(whole_times) / 1e6));
  return {fmt::format("Streaming: host time for 1,000 requests, {} absent", fresh),
          Unit::nanoseconds,
          median(times),
          500'000,
          "limit",
          Target::at_most(1)};
}

}  // namespace

void run_streaming(const Options& options, Report& report) {
  const tool::vulkan::Instance instance;
  const tool::vulkan::Adapter& adapter = instance.choose();
  if (!adapter.advice.features.sparse_buffers)
    return report.note(fmt::format("Streaming is skipped: {} has no sparse buffers.", adapter.name()));
  report.note(fmt::format("Streaming ran on {}.", adapter.name()));
  const Harness device(instance, adapter);
  const Terrain terrain(8);
  add_flight(device, terrain, options.seed, report);
  for (const uint32_t fresh : {120u, 1000u})
    report.add(time_requests(device, terrain, options.seed, fresh, report));
}

}  // namespace pave::bench
