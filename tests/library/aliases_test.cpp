// Aliasing by hand.

#include "library/devices.h"
#include "library/graph_rig.h"

namespace pave::test {
namespace {

struct AliasesByHand : AliasTest {
  Result<api::Aliases> create(const std::vector<api::Alias>& aliases, const AliasesDesc& desc = {}) {
    return rig.pave.create_aliases(aliases, desc);
  }

  void expect_nothing_held() {
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
    EXPECT_EQ(rig.gpu.live_buffer_count() + rig.gpu.live_image_count(), 0u);
  }

  Rig rig{GetParam().setup};
};
PAVE_RUN_ON(AliasesByHand, alias_settings());

TEST_P(AliasesByHand, LieWhereTheyAreAskedToInOneBlock) {
  const AliasSetting legacy;
  for (const Role role : {Role::scratch_buffer, Role::storage_image}) {
    const AliasNeeds small = rig.pave.needs_of(alias_of({role, 200})).value();
    EXPECT_GE(small.size, 200u * 200 * 4);
    EXPECT_EQ(small.size % small.alignment, 0u);
    api::Aliases aliases =
        create({alias_of({role, 256}), alias_of({role, 200}), alias_of({role, 200}, small.size)}).value();
    EXPECT_EQ(aliases.size(), 3u);
    EXPECT_EQ(aliases.place(2).range.offset, small.size);
    EXPECT_EQ(aliases.statistics().live_bytes, aliases.place(2).range.end());
    EXPECT_EQ(aliases.statistics().held_bytes, rig.gpu.allocated_bytes());
    EXPECT_EQ(rig.gpu.live_memory_count(), 1u);

    const auto recorder = [&](size_t index) {
      return PassRecorder{rig.gpu, legacy, rig.cmd(), aliases, index, role};
    };
    for (const size_t index : {0U, 1U, 2U}) {
      recorder(index).start();
      recorder(index).use(Action::compute_write, index + 1);
    }
    for (const size_t index : {1U, 2U}) {
      recorder(index).barrier(Action::compute_write, Action::compute_read);
      recorder(index).use(Action::compute_read, index + 1);
    }
    aliases.reset();
    EXPECT_EQ(rig.gpu.live_memory_count(), 1u) << "the frame has yet to retire";
    rig.end_frame(4);
    expect_nothing_held();
  }
}

TEST_P(AliasesByHand, AskingForNeedsHoldsNothing) {
  EXPECT_EQ(rig.pave.needs_of(alias_of({Role::color})).value().size, 1_MiB);
  EXPECT_TRUE(fails(rig.pave.needs_of({.info = buffer_info(0)}), ErrorCode::invalid_argument));
  EXPECT_TRUE(fails(api::Allocator().needs_of(alias_of({})), ErrorCode::invalid_argument));
  expect_nothing_held();
}

TEST_P(AliasesByHand, BadInputIsRefused) {
  const api::Alias sound = alias_of({});
  EXPECT_TRUE(fails(create({}), ErrorCode::invalid_argument, {"at least one"}));
  EXPECT_TRUE(
      fails(create({sound, alias_of({}, 8)}), ErrorCode::invalid_argument, {"resource 1", "alignment"}));
  EXPECT_TRUE(fails(create({sound, {.info = buffer_info(0)}}), ErrorCode::invalid_argument, {"resource 1"}));
  EXPECT_TRUE(fails(create({sound, alias_of({}, 0 - 64_KiB)}), ErrorCode::out_of_bounds, {"resource 1"}));
  EXPECT_FALSE(create({sound, alias_of({}, 0 - 2_MiB)}));
  EXPECT_FALSE(create({sound, alias_of({}, 1024_GiB)}));
  EXPECT_TRUE(
      fails(create(std::vector(api::TransientSet::max_resources + 1, sound)), ErrorCode::limit_exceeded));
  EXPECT_TRUE(fails(api::Allocator().create_aliases({&sound, 1}), ErrorCode::invalid_argument));
  expect_nothing_held();
}

TEST_P(AliasesByHand, AFaultAtAnyCallLeavesNothing) {
  for (const bool in_driver : {false, true}) {
    int refusals = 0;
    const auto faults = [&] { return rig.gpu.failures_injected() + rig.host.refusals(); };
    for (uint64_t n = 1, before = UINT64_MAX; std::exchange(before, faults()) != faults(); ++n) {
      in_driver ? rig.gpu.fail_call(n, other_result) : rig.host.fail(n);
      Result<api::Aliases> aliases = create({alias_of({}), alias_of({}, 512_KiB)});
      rig.gpu.stop_failing();
      rig.host.stop_failing();
      if (aliases) {
        aliases->reset_now();
      } else {
        ++refusals;
        EXPECT_TRUE(fails(aliases, in_driver ? other_error : ErrorCode::out_of_host_memory));
      }
      expect_nothing_held();
    }
    EXPECT_GE(refusals, 3);
  }
}

TEST_P(AliasesByHand, ThoseThatOutliveTheirAllocatorAreEmpty) {
  const api::Aliases aliases = create({alias_of({})}).value();
  rig.pave = {};
  EXPECT_THAT(rig.take_reports(), testing::ElementsAre(testing::HasSubstr("has outlived")));
  EXPECT_FALSE(aliases.buffer(0));
  expect_nothing_held();
}

}  // namespace
}  // namespace pave::test
