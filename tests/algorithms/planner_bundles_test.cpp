#include <gtest/gtest.h>

#include "../../bench/plan_problems.h"
#include "algorithms/planner/bundles.h"
#include "plan_model.h"

namespace pave::core::planner {
namespace {

using namespace test::planning;

struct Bundled {
  explicit Bundled(const Problem& problem) {
    model.build(problem, workspace).value();
    Budget unlimited;
    bundles.build(workspace, unlimited).value();
  }

  Workspace workspace{Host()};
  Model model;
  Bundles bundles{model};
};

size_t bundle_count(std::vector<PlanItem> items) {
  return Bundled({std::move(items)}).bundles.items().size();
}

/// A rectangle, cut in two again and again, by time or by address.
Problem cut_rectangle(SeededDice& dice, size_t count) {
  Problem problem{{{1_GiB, 1, 0, 1'000'000}}};
  while (problem.items.size() < count) {
    PlanItem& whole = problem.items[dice.roll(problem.items.size())];
    if (whole.size < 2 || whole.end - whole.begin < 2) continue;
    PlanItem part = whole;
    if (dice.roll(2) == 0) {
      whole.size -= part.size = 1 + dice.roll(whole.size - 1);
    } else {
      whole.end = part.begin += 1 + dice.roll(whole.end - whole.begin - 1);
    }
    problem.items.push_back(part);
  }
  return problem;
}

TEST(PlanBundles, EachJoinAllowsTheNext) {
  // Two of one lifetime are as large as the one before them, and all three live as long as the last.
  EXPECT_EQ(bundle_count({{5, 1, 0, 1}, {2, 1, 1, 2}, {3, 1, 1, 2}, {7, 1, 0, 2}}), 1u);
}

TEST(PlanBundles, LeavesThoseThatMayBelongElsewhere) {
  // Two end at time 2, and two begin. If all four are of one size, nothing says which follows which.
  const auto with = [](uint64_t size) {
    return bundle_count(
        {{1, 1, 0, 1}, {5, 1, 0, 2}, {size, 1, 1, 2}, {size, 1, 2, 3}, {5, 1, 2, 4}, {1, 1, 3, 4}});
  };
  EXPECT_EQ(with(5), 6u);
  EXPECT_EQ(with(6), 4u);
}

TEST(PlanBundles, TakeNoProblemWhoseAlignmentsCanLeaveAGap) {
  EXPECT_TRUE(Bundles::can_take(Bundled({{{8, 4, 0, 1}, {12, 2, 0, 1}}}).model));
  EXPECT_FALSE(Bundles::can_take(Bundled({{{8, 4, 0, 1}, {6, 2, 0, 1}}}).model));
}

TEST(PlanBundles, APlanForThemIsOneForTheBoxes) {
  size_t joins = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SeededDice dice(seed);
    Problem problem = seed % 3 == 0   ? random_problem(dice, 30, 0)
                      : seed % 3 == 1 ? cut_rectangle(dice, 40)
                                      : Problem{bench::gappy_jigsaw(8, seed).items};
    for (PlanItem& item : problem.items) {
      item.size *= 6;
      item.alignment = 1 + dice.roll(3);
    }
    Bundled bundled(problem);
    ASSERT_TRUE(Bundles::can_take(bundled.model));
    const Problem smaller{{bundled.bundles.items().begin(), bundled.bundles.items().end()}};
    joins += bundled.model.count() - smaller.items.size();
    Offsets packed(smaller.items.size());
    const uint64_t height = plan(smaller, packed, {.steps = 0}).value().height;

    const std::span<const uint64_t> by_box = bundled.bundles.unpack(packed);
    Offsets offsets(problem.items.size());
    for (uint32_t box = 0; box < by_box.size(); ++box) offsets[bundled.model.item_of(box)] = by_box[box];
    ASSERT_EQ(checked_height(problem, offsets), height) << "seed " << seed;
  }
  EXPECT_GT(joins, 1000u);
}

TEST(PlanBundles, PutACutRectangleTogetherWithTheDefaultEffort) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SeededDice dice(seed);
    const Problem problem = cut_rectangle(dice, 300);
    Offsets offsets(problem.items.size());
    EXPECT_TRUE(plan(problem, offsets).value().is_optimal) << "seed " << seed;
    EXPECT_EQ(checked_height(problem, offsets), 1_GiB) << "seed " << seed;
  }
}

}  // namespace
}  // namespace pave::core::planner
