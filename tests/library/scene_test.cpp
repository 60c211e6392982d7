#include "scene/scene.h"

#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

/// The fake checks each instance as the work executes, and fails the test on a wrong byte.
class FakeRenderer final : public tool::Renderer<api::Api> {
 public:
  explicit FakeRenderer(Rig& rig) : rig_(rig) {}

  api::Api::CommandList begin_frame() override { return rig_.cmd(); }
  api::Point point() const override { return rig_.point(); }
  void write(std::span<const Item> instances) override {
    for (const auto& [slice, id] : instances)
      rig_.gpu.cmd_write(rig_.cmd(), target(slice), slice.size, id + 1);
  }
  void check(std::span<const Item> instances) override {
    for (const auto& [slice, id] : instances)
      rig_.gpu.cmd_expect(rig_.cmd(), target(slice), slice.size, id + 1);
    checked_ = instances.size();
  }
  void submit(const api::Point& ready) override { rig_.submit(ready); }
  void wait(const api::Point& /*point*/) override {}  // so that binds finish as late as they may
  uint64_t count_right() override {
    rig_.wait_for_frame(rig_.frame - 1);
    return rig_.gpu.breaches().empty() ? checked_ : 0;
  }

 private:
  static fake::Target target(const api::Slice& slice) {
    return slice.address != 0 ? fake::Target(slice.address) : fake::Target(slice.buffer, slice.offset);
  }

  Rig& rig_;
  uint64_t checked_ = 0;
};

tool::SceneResult play(Rig& rig, api::Arena arena, const tool::Script& script) {
  FakeRenderer renderer(rig);
  tool::SceneResult result = tool::Scene<api::Api>(script, rig.pave, arena, renderer).play();
  EXPECT_TRUE(result.verified());
  EXPECT_EQ(result.frames.back().held_bytes, rig.gpu.allocated_bytes());
  EXPECT_EQ(result.address_changes > 0, result.backing == Backing::relocating);
  EXPECT_EQ(result.bytes_copied > 0, result.backing == Backing::relocating);
  return result;
}

TEST(Scene, TheScriptIsTheOneDescribed) {
  const tool::Script script({});
  ASSERT_EQ(script.frames.size(), 371u);
  std::vector<uint32_t> live;
  live.reserve(script.frames.size());
  for (uint32_t count = 0; const auto& frame : script.frames) {
    live.push_back(count +=
                   frame.end_arriving - frame.first_arriving - static_cast<uint32_t>(frame.leaving.size()));
  }
  EXPECT_EQ(live[0], 20'000u);
  EXPECT_EQ(live[100], 1'000'000u);
  EXPECT_EQ(live[120], 1'000'000u);
  EXPECT_EQ(live[220], 20'004u);
  EXPECT_EQ(live[370], 20'004u);
  EXPECT_EQ(script.frames[300].leaving.size(), 200u);
  EXPECT_EQ(std::ranges::min(script.sizes), 64u);
  EXPECT_EQ(std::ranges::max(script.sizes), 2048u);
}

TEST(Scene, MeetsItsMemoryTargetsAtFullSize) {
  Rig rig;
  const tool::SceneResult result = play(rig, rig.arena(Backing::sparse, 2_GiB), tool::Script({.seed = 77}));
  EXPECT_LE(result.held_bytes_peak, result.live_bytes_peak() * 103 / 100);
  EXPECT_LE(result.frames.back().held_bytes, 64_MiB);
}

TEST(Scene, PlaysWithAHandfulOfInstances) {
  for (const uint32_t instances : {1u, 2u, 7u}) {
    Rig rig;
    play(rig, rig.arena(Backing::sparse), tool::Script({.instances = instances}));
  }
}

TEST(Scene, PassesOnEveryDeviceWithTheRightBackingOrRefusal) {
  const tool::Script script({.instances = 6000, .base = 300});
  for (const fake::Profile& profile : made_up_and_reported_profiles()) {
    SCOPED_TRACE(profile.id);
    const auto check = [&](api::ArenaDesc desc, Backing expected) {
      Rig rig({profile});
      desc.usage = usual_usage(rig.gpu) | shader_writes;
      EXPECT_EQ(play(rig, rig.pave.create_arena(desc).value(), script).backing, expected);
    };

    if (has_sparse_buffers(profile) && allows_stray_access(profile)) {
      check({.capacity = 2_GiB}, Backing::sparse);
      check({.capacity = 32_MiB}, Backing::sparse);
      continue;
    }
    Rig rig({profile});
    EXPECT_TRUE(fails(rig.pave.create_arena({.capacity = 2_GiB, .usage = usual_usage(rig.gpu)}),
                      ErrorCode::unsupported, {"relax the promise one_buffer"}));
    EXPECT_EQ(rig.calls(Call::allocate), 0u);
    check({.capacity = 2_GiB, .promises = {.one_buffer = false}}, Backing::blocks);
    check({.capacity = 512_MiB, .promises = {.stable_addresses = false}}, Backing::relocating);
    check({.capacity = 32_MiB}, Backing::fixed);
    if (has_sparse_buffers(profile))
      check({.capacity = 2_GiB, .promises = {.safe_stray_access = false}}, Backing::sparse);
  }
}

}  // namespace
}  // namespace pave::test
