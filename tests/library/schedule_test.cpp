#include <random>

#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

/// A render thread and a loader, taking turns at random on one real thread so that a seed repeats exactly.
/// Each has its own queue, and uses what it has written in shared arenas and in sparse buffers that come and
/// go. The GPU runs late and out of order, and the fake reports whatever Pave frees, unbinds or reuses too
/// early.
class Schedule {
 public:
  Schedule(const fake::Profile& profile, uint64_t seed)
      : random_(seed), rig_({.profile = profile, .options = {.seed = seed}, .has_many_writers = true}) {
    for (const Backing backing : {Backing::sparse, Backing::blocks, Backing::fixed}) {
      arenas_.push_back(
          rig_.create_arena({.capacity = 512_MiB, .usage = storage, .backing = backing, .granule = 256_KiB})
              .value());
    }
    render_ = {.queue = rig_.graphics, .timeline = rig_.timeline, .cmd = rig_.gpu.begin()};
    loader_ = {.queue = rig_.gpu.queue(1), .timeline = rig_.gpu.create_timeline()};
  }

  void run(int steps) {
    while (steps-- > 0 && !testing::Test::HasFailure()) {
      const uint64_t dice = roll(100);
      if (dice < 40) {
        work(render_);
      } else if (dice < 70) {
        work_on_loader();
      } else if (dice < 82) {
        end_frame();
      } else if (dice < 87) {
        submit_loader();
      } else if (dice < 98) {
        rig_.gpu.step(roll(4));
      } else {
        ASSERT_OK(rig_.pave.trim());
      }
    }
    for (Actor* actor : {&render_, &loader_}) {
      while (!actor->items.empty()) release(*actor);
      actor->buffer.reset();
    }
    submit_loader();
    for (int frame = 0; frame < 4; ++frame) {
      end_frame();
      rig_.gpu.idle();
      ASSERT_OK(rig_.pave.trim());
    }
    ASSERT_OK(rig_.pave.wait_for_binds());
    EXPECT_EQ(rig_.gpu.allocated_bytes(), 512_MiB) << "only the fixed arena should hold memory";
  }

 private:
  struct Item {
    api::Slice slice;
    api::Arena* arena;  // null for a range of the actor's sparse buffer
    uint64_t tag;
  };
  struct Actor {
    Queue queue;
    Timeline timeline;
    Commands cmd;
    uint64_t value = 0;
    api::SparseBuffer buffer;
    std::vector<Item> items;
  };

  uint64_t roll(uint64_t sides) { return random_() % sides; }

  void work(Actor& actor) {
    const uint64_t dice = roll(100);
    if (dice < 45 && actor.items.size() < 30) return acquire(actor);
    if (dice < 48) return replace_buffer(actor);
    if (actor.items.empty()) return;
    std::swap(actor.items[roll(actor.items.size())], actor.items.back());
    const Item& item = actor.items.back();
    rig_.gpu.cmd_expect(actor.cmd, {item.slice.buffer, item.slice.offset}, item.slice.size, item.tag);
    if (dice < 85) release(actor);
  }

  void acquire(Actor& actor) {
    Item item{.tag = ++last_tag_};
    const uint64_t size = 1 + roll(700_KiB);
    if (roll(2) == 0) {
      item.arena = &arenas_[roll(arenas_.size())];
      item.slice = item.arena->allocate(size).value();
    } else {
      if (!actor.buffer) replace_buffer(actor);
      const uint64_t offset = roll(12) * 700_KiB;
      if (actor.buffer.is_committed(offset, 1)) return;
      ASSERT_OK(actor.buffer.commit(offset, size));
      item.slice = {actor.buffer.buffer(), offset, size};
    }
    rig_.gpu.cmd_write(actor.cmd, {item.slice.buffer, item.slice.offset}, size, item.tag);
    actor.items.push_back(item);
  }

  void release(Actor& actor) {
    const auto& [slice, arena, tag] = actor.items.back();
    EXPECT_OK(arena ? arena->free(slice) : actor.buffer.decommit(slice.offset, slice.size));
    actor.items.pop_back();
  }

  void replace_buffer(Actor& actor) {
    std::erase_if(actor.items, [](const Item& item) { return !item.arena; });
    actor.buffer = rig_.sparse_buffer(16_MiB, 256_KiB);
  }

  void work_on_loader() {
    if (!recording_) {
      recording_ = rig_.pave.open_recording().value();
      loader_.cmd = rig_.gpu.begin();
    }
    work(loader_);
  }

  void submit(Actor& actor, const api::Point& ready) {
    const uint64_t before = actor.value++;
    rig_.gpu.submit(actor.queue, actor.cmd, {{ready.timeline, ready.value}, {actor.timeline, before}},
                    {{actor.timeline, actor.value}});
  }

  void submit_loader() {
    if (!recording_) return;
    submit(loader_, rig_.pave.submit_binds().value());
    ASSERT_OK(recording_.close({loader_.timeline, loader_.value}));
    if (roll(3) == 0) rig_.gpu.wait(loader_.timeline, loader_.value);
  }

  void end_frame() {
    submit(render_, rig_.pave.advance({render_.timeline, render_.value + 1}).value());
    render_.cmd = rig_.gpu.begin();
    if (render_.value > 2) rig_.gpu.wait(render_.timeline, render_.value - 2);
    ASSERT_EQ(rig_.pave.statistics().held_bytes, rig_.gpu.allocated_bytes());
  }

  std::mt19937_64 random_;
  Rig rig_;
  std::vector<api::Arena> arenas_;
  Actor render_{};
  Actor loader_{};
  api::Recording recording_;
  uint64_t last_tag_ = 0;
};

TEST(Schedules, OfARenderThreadALoaderAndTwoQueuesBreakNoRule) {
  const std::vector<Device> all = sparse_devices();
  for (uint64_t seed = 1; seed <= 100 && !HasFailure(); ++seed) {
    const fake::Profile& profile = all[seed % all.size()].profile;
    SCOPED_TRACE("seed " + std::to_string(seed) + " on " + profile.id);
    Schedule(profile, seed).run(1500);
  }
}

}  // namespace
}  // namespace pave::test
