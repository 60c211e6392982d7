// Flies a camera over a hierarchy of clusters that is eight times the budget. A shader follows the references
// that were stored at cook time, and nothing ever fixes them up. streaming/flight.h has the frame.

#include <fmt/core.h>

#include "gpu/example.h"
#include "streaming/flight.h"
#include "text.h"

using namespace pave::literals;
using pave::example::Terrain;
using pave::tool::bytes_text;
using pave::tool::expect;

template <class Harness>
static void example(const Harness& harness) {
  constexpr uint64_t budget = 40_MiB;
  auto gpu = Harness::Allocator::create(harness.allocator_desc()).value();
  const auto create = [&](const Terrain& terrain) {
    // The shader asks before it follows a reference, so it touches only resident pages.
    return gpu.create_streamer({.layout = terrain.layout(),
                                .budget = budget,
                                .usage = Harness::writable,
                                .retry_delay = 2,
                                .safe_stray_access = false});
  };

  Terrain terrain(8);
  expect(terrain.layout().size() >= 8 * budget, "the terrain is eight times the budget");
  auto created = create(terrain);
  if (!created) {
    fmt::print("Refused: {}\nA smaller terrain will have to do.\n", created.error().message());
    terrain = Terrain(6);
    created = create(terrain);
  }
  auto streamer = std::move(created).value();
  const bool is_sparse = streamer.backing() == pave::Backing::sparse;
  expect(is_sparse || !gpu.sparse_support(), "it takes a sparse buffer where there are any");
  fmt::print("{} pages, {} in all, on the backing {} with a budget of {}\n\n", terrain.layout().page_count(),
             bytes_text(terrain.layout().size()), to_string(streamer.backing()), bytes_text(budget));
  streamer.pin(0).value();

  pave::example::Flight flight(harness, gpu, terrain, streamer);
  expect(flight.hover(terrain.view(0)), "the first view loads");

  const int frames = is_sparse ? 160 : 20;
  fmt::print("{:>6} {:>10} {:>10} {:>8} {:>10} {:>8}\n", "Frame", "Resident", "Held", "Ratio", "Uploaded",
             "Evicted");
  for (int frame = 1; frame <= frames; ++frame) {
    flight.frame(terrain.view(static_cast<float>(frame) / static_cast<float>(frames)));
    const pave::StreamerStatistics now = streamer.statistics();
    expect(now.held_bytes <= budget, "it stays within its budget");
    if (frame % 20 != 0) continue;
    fmt::print("{:>6} {:>10} {:>10} {:>8.2f} {:>10} {:>8}\n", frame, bytes_text(now.live_bytes),
               bytes_text(now.held_bytes),
               static_cast<double>(now.held_bytes) / static_cast<double>(now.live_bytes),
               bytes_text(now.uploaded_bytes), now.evicted_pages);
  }
  expect(flight.hover(terrain.view(1)), "the last view loads");

  const pave::StreamerStatistics end = streamer.statistics();
  expect(flight.reached() > 0 && flight.wrong() == 0, "every cluster that the shader reached is right");
  expect(end.failed_loads > 0 && end.dropped_requests == 0, "loads have failed, and no request was lost");
  expect(!is_sparse || end.uploaded_bytes > 2 * budget, "the budget has been filled twice over");
  fmt::print(
      "\nThe shader reached {} clusters, {} of them wrong. {} loads failed and were tried again.\n"
      "Fix-ups: none. Each page went up exactly as it was cooked.\n",
      flight.reached(), flight.wrong(), end.failed_loads);
}

int main(int argc, char** argv) {
  return pave::tool::run_example(argc, argv, [](const auto& harness) { example(harness); });
}
