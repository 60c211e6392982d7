// Bins items by kind in one pass, while their skew drifts and once jumps. A pass that overflows is run again.
// The bins are checked against the CPU, and so is the usual way: store, count, scan and scatter.

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "binning/items.h"
#include "binning_append.comp.h"
#include "binning_digest.comp.h"
#include "binning_sort.comp.h"
#include "gpu/example.h"
#include "text.h"

using namespace pave::literals;
using namespace binning;
using pave::tool::bytes_text;
using pave::tool::expect;

constexpr uint32_t item_count = 1 << 17;
constexpr uint32_t groups = item_count / 256;
constexpr uint32_t scene_count = 24;
constexpr uint32_t jump = 12;
constexpr uint32_t most_passes = scene_count + 4;

struct Arguments {
  Scene scene;
  uint32_t mode;
};

struct Pass {
  Scene scene;
  std::vector<uint64_t> dropped = {};
};

template <class Harness>
static void example(const Harness& harness, uint32_t kinds) {
  auto gpu = Harness::Allocator::create(harness.allocator_desc()).value();
  // Each kind may take half of all items. It starts with one granule, so the first passes overflow too.
  auto bins = gpu.create_bins({.bin_count = kinds,
                               .item_size = item_size,
                               .max_items = item_count / 2,
                               .usage = Harness::writable,
                               .reach = 4_GiB,
                               .lull_passes = 4,
                               .granule = 4_KiB,
                               .safe_stray_access = false})
                  .value();

  auto arena =
      gpu.create_arena({.capacity = 5_MiB, .usage = Harness::writable, .backing = pave::Backing::fixed})
          .value();
  const auto table = arena.allocate(bins.table().size).value();
  const auto unsorted = arena.allocate(uint64_t{item_count} * item_size).value();
  const auto sorted = arena.allocate(unsorted.size).value();
  // For each pass, the digests of its bins and then those of the usual way.
  std::vector<Digest> found(size_t{2} * most_passes * kinds);
  const auto digests =
      gpu.create_buffer(Harness::buffer_info(found.size() * sizeof(Digest), Harness::writable)).value();
  const typename Harness::Slice digested{digests.buffer(), 0, digests.size(), digests.address()};

  const typename Harness::Kernel append(harness, binning_append_shader);
  const typename Harness::Kernel sort(harness, binning_sort_shader);
  const typename Harness::Kernel digest(harness, binning_digest_shader);
  typename Harness::FrameLoop frames(harness);

  std::deque<Scene> to_run;
  std::vector<std::vector<Digest>> expected;
  for (uint32_t i = 0; i < scene_count; ++i) {
    to_run.push_back(
        {.kind_count = kinds, .skew = 128 + 4 * i, .shift = i < jump ? 0 : kinds / 2, .seed = i});
    expected.push_back(digests_on_cpu(to_run.back(), item_count));
  }

  fmt::print("{} items of {} kinds, in {} bins:\n", item_count, kinds, to_string(bins.backing()));
  std::vector<Pass> passes;
  std::vector<uint32_t> reruns;
  while (!to_run.empty() || passes.back().dropped.empty()) {
    auto cmd = frames.begin();
    // Reports come in order, two frames late. Nothing waits for them.
    while (const auto report = bins.next_report().value()) {
      auto& [scene, dropped] = passes[report->pass - 1];
      dropped.assign(report->dropped.begin(), report->dropped.end());
      for (uint32_t kind = 0; kind < kinds; ++kind)
        expect(report->counts[kind] == expected[scene.seed][kind].size, "every item is counted, kept or not");
      if (report->total_dropped == 0) continue;
      fmt::print("  scene {:2} dropped {} items, and runs again\n", scene.seed, report->total_dropped);
      bins.commit(report->counts).value();
      to_run.push_front(scene);
      reruns.push_back(scene.seed);
      expect(scene_count + reruns.size() <= most_passes,
             "only the start and the jump overflow, until their first report is back");
    }

    if (!to_run.empty()) {
      const Scene scene = to_run.front();
      to_run.pop_front();
      const auto first_digest = static_cast<uint32_t>(2 * passes.size() * kinds);
      passes.push_back({scene});
      bins.update(cmd).value();
      // The shader has two ways to append, which take turns here.
      append.dispatch(cmd, groups, Arguments{scene, scene.seed % 2},
                      {.writes = {bins.table(), bins.items()}});
      bins.finish(cmd).value();
      digest.dispatch(cmd, kinds, first_digest, {{bins.table(), bins.items()}, {digested}});

      for (const uint32_t stage : {0U, 1U, 2U, 3U})
        sort.dispatch(cmd, stage == 2 ? 1 : groups, Arguments{scene, stage},
                      {.writes = {table, unsorted, sorted}});
      digest.dispatch(cmd, kinds, first_digest + kinds, {{table, sorted}, {digested}});
    }
    frames.submit(gpu.advance(frames.point()).value());
  }

  auto ticket = gpu.readback(frames.begin(), digests, 0, std::as_writable_bytes(std::span(found))).value();
  frames.submit(gpu.advance(frames.point()).value());
  frames.wait(frames.point());
  expect(ticket.poll().value(), "a readback is ready after its frame");
  for (size_t pass = 0; pass < passes.size(); ++pass) {
    const auto& [scene, dropped] = passes[pass];
    for (uint32_t kind = 0; kind < kinds; ++kind) {
      const Digest right = expected[scene.seed][kind];
      const Digest kept = found[2 * pass * kinds + kind];
      expect(kept.size + dropped[kind] == right.size, "a report has exactly what each bin did not keep");
      expect(dropped[kind] > 0 || kept == right, "one pass bins as the CPU does, also beside an overflow");
      expect(found[(2 * pass + 1) * kinds + kind] == right, "three passes bin as the CPU does");
    }
  }
  expect(std::ranges::count(reruns, jump) == 1, "the jump overflows, and its second run does not");
  expect(bins.bin(0).size < bins.bin(kinds / 2).size / 2, "the bin that was the fullest has shrunk");
  fmt::print("  All {} scenes agree with the CPU. One pass has {} committed, and three passes need {}.\n",
             scene_count, bytes_text(bins.statistics().live_bytes), bytes_text(unsorted.size + sorted.size));
}

int main(int argc, char** argv) {
  return pave::tool::run_example(argc, argv, [](const auto& harness) {
    for (const uint32_t kinds : {16U, 256U}) example(harness, kinds);
  });
}
