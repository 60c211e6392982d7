// Keeps a table of instances in an array that grows, churns and shrinks. The host changes a few in each
// frame, while a shader changes them all, and neither undoes the other's work.

#include <fmt/core.h>

#include <random>
#include <vector>

#include "age.comp.h"
#include "gpu/example.h"
#include "gpu/tally.h"
#include "text.h"

using namespace pave::literals;
using pave::tool::bytes_text;
using pave::tool::expect;

/// As in age.comp.
struct Instance {
  uint32_t id = 0;
  uint32_t material = 0;
  uint32_t age = 0;
  uint32_t rest[5] = {};

  bool operator==(const Instance&) const = default;
};

template <class Harness>
static void example(const Harness& harness) {
  auto gpu = Harness::Allocator::create(harness.allocator_desc()).value();

  // The shader gets the address anew in each frame, and touches only live slots. Saying so lets the array
  // relocate where there are no sparse buffers, and be sparse on Direct3D 12's tiled tier 1 too.
  auto instances = gpu.template create_array<Instance>({.capacity = 512_MiB / sizeof(Instance),
                                                        .usage = Harness::writable,
                                                        .has_table = true,
                                                        .stable_addresses = false,
                                                        .safe_stray_access = false})
                       .value();
  fmt::print("An array of up to {} instances, with the backing {}\n", instances.capacity(),
             to_string(instances.backing()));
  if (const pave::Result<> sparse = gpu.sparse_support(); !sparse)
    fmt::print("Here {}\n", sparse.error().message());
  const auto show = [&](const char* when) {
    fmt::print("{:10} {:6} live in {:6} slots, {:>8} held\n", when, instances.live_count(), instances.size(),
               bytes_text(instances.statistics().held_bytes));
  };

  pave::tool::Tally<Harness> seen(gpu);
  typename Harness::Kernel age(harness, age_shader);
  typename Harness::FrameLoop frames(harness);
  std::vector<Instance> expected;
  uint64_t expected_seen = 0;
  uint32_t moves = 0;

  // One call records all that the host has changed. The shader learns from the table which slots are live.
  const auto run_frame = [&] {
    const auto cmd = frames.begin();
    moves += instances.update(cmd).value();
    age.dispatch(cmd, instances.size() / 64 + 1, uint32_t{1},
                 {.reads = {instances.table()}, .writes = {instances.slice(), seen.slice()}});
    frames.submit(gpu.advance(frames.point()).value());
    for (uint32_t index = 0; index < instances.size(); ++index)
      expected[index].age += instances.is_live(index);
    expected_seen += instances.live_count();
  };

  // A level streams in, and then some blank instances are added for later.
  uint32_t next_id = 1;
  for (int frame = 0; frame < 8; ++frame) {
    std::vector<Instance> batch(20'000);
    for (Instance& instance : batch) instance.id = next_id++;
    instances.append(batch).value();
    expected.insert(expected.end(), batch.begin(), batch.end());
    run_frame();
  }
  instances.resize(instances.size() + 20'000).value();
  expected.resize(instances.size());
  const uint32_t grown_size = instances.size();
  const uint64_t grown_bytes = instances.statistics().held_bytes;
  show("Grown:");

  // Instances die, are born and change. A freed slot comes back once no frame in flight can be using it.
  std::minstd_rand random;
  constexpr uint32_t changes = 500;
  for (uint32_t frame = 0; frame < 10; ++frame) {
    for (uint32_t change = 0; change < changes; ++change) {
      const auto index = static_cast<uint32_t>(random() % instances.size());
      if (!instances.is_live(index)) continue;
      const Instance instance{.id = next_id++, .material = frame};
      if (change % 2 == 0) {
        instances.write(index, expected[index] = instance).value();
      } else {
        instances.free(index).value();
        const uint32_t slot = instances.insert(instance).value();
        expected.resize(instances.size());
        expected[slot] = instance;
      }
    }
    run_frame();
  }
  expect(instances.size() <= grown_size + 3 * changes / 2, "freed slots are reused within three frames");
  show("Churned:");

  // Most of the level goes, and a few frames later so has its memory.
  instances.resize(30'000).value();
  instances.shrink_to_fit().value();
  expected.resize(instances.size());
  for (int frame = 0; frame < 10; ++frame) run_frame();
  show("Shrunk:");

  std::vector<Instance> found(instances.size());
  auto ticket =
      gpu.readback(frames.begin(), instances.slice(), 0, std::as_writable_bytes(std::span(found))).value();
  frames.submit(gpu.advance(frames.point()).value());
  frames.wait(frames.point());

  const pave::ArrayStatistics total = instances.statistics();
  fmt::print("It moved {} times, and copied {} to do so\n", moves, bytes_text(total.copied_bytes));
  expect(ticket.poll().value() && found == expected,
         "each instance has the host's values and the shader's age");
  expect(seen.read() == expected_seen, "the shader saw just the live instances of each frame");
  expect(total.held_bytes < grown_bytes, "shrinking gives memory back");
  expect(instances.backing() == pave::Backing::relocating || moves == 0, "only a relocating array moves");
}

int main(int argc, char** argv) {
  return pave::tool::run_example(argc, argv, [](const auto& harness) { example(harness); });
}
