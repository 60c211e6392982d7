#include <gtest/gtest.h>

#include <numeric>

#include "../../bench/plan_problems.h"
#include "algorithms/planner/guide.h"
#include "support/counting_host.h"
#include "support/results.h"

namespace pave::core::planner {
namespace {

using bench::Problem;

struct Guided {
  explicit Guided(const Problem& problem) {
    model.build(problem.view(), workspace).value();
    guide.prepare(workspace, budget).value();
    workspace.take(unplaced, words_for(model.count()));
    fill(unplaced, model.count());
  }
  /// Whether the guide lets the box go under all that are left.
  bool place(uint32_t box) {
    if (guide.accept(box, unplaced, steps)) return false;
    return erase(unplaced, box), true;
  }

  Workspace workspace{Host()};
  Budget budget;
  Model model;
  Guide guide{model, Host()};
  Bits unplaced;
  uint64_t steps = 0;
};

TEST(PlanBalance, VisitsEachSetThatBalancesOnce) {
  std::mt19937_64 random(1);
  for (size_t round = 0; round < 150; ++round) {
    std::vector<Balance::Term> terms(round % (Balance::max_solved + 1));
    for (Balance::Term& term : terms) term.size = static_cast<int64_t>(random() % 41) - 20;
    const int64_t least = static_cast<int64_t>(random() % 9) - 4;
    const Balance balance{terms, least, least + static_cast<int64_t>(round % 2 * 3)};
    std::vector<uint32_t> expected, visited;
    for (uint32_t set = 0; set < 1u << terms.size(); ++set) {
      int64_t total = 0;
      for (size_t term = 0; term < terms.size(); ++term) total += set >> term & 1 ? terms[term].size : 0;
      if (balance.least <= total && total <= balance.most) expected.push_back(set);
    }
    balance.solve([&](uint32_t set) { visited.push_back(set); });
    std::ranges::sort(visited);
    ASSERT_EQ(visited, expected) << "round " << round;
  }
}

TEST(PlanGuide, KeepsBoxesThatBalanceOnOneSideOfAnother) {
  // The first is replaced by the next two, beside one that lives on.
  Guided guided({.items = {{5, 1, 0, 1}, {2, 1, 1, 2}, {3, 1, 1, 2}, {7, 1, 0, 2}}});
  const auto box = guided.model.box_of_each_item();
  ASSERT_TRUE(guided.place(box[0]));
  EXPECT_FALSE(guided.place(box[3]));
  ASSERT_TRUE(guided.place(box[2]));
  EXPECT_FALSE(guided.place(box[3]));
  ASSERT_TRUE(guided.place(box[1]));
  EXPECT_TRUE(guided.place(box[3]));
}

TEST(PlanGuide, AcceptsAPlanWithNoWasteFromEitherEnd) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    // The generator stacks them from the bottom up, so its own plan owes nothing to the guide.
    std::mt19937_64 random(seed);
    const Problem problem = bench::stacked_jigsaw(4 + seed, random);
    std::vector<uint32_t> order(problem.items.size());
    std::iota(order.begin(), order.end(), 0);
    for (int end = 0; end < 2; ++end, std::ranges::reverse(order)) {
      Guided guided(problem);
      for (const uint32_t item : order)
        ASSERT_TRUE(guided.place(guided.model.box_of_each_item()[item])) << "seed " << seed;
    }
  }
}

TEST(PlanGuide, LeadsToTheBoundOfMostJigsaws) {
  int optimal = 0;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const Problem problem = bench::jigsaw(40, seed);
    std::vector<uint64_t> offsets(problem.items.size());
    const Plan result = plan(problem.view(), offsets, {.steps = 5'000'000}).value();
    EXPECT_EQ(validate(problem.view(), offsets).value(), result.height);
    optimal += result.height == result.lower_bound;
  }
  EXPECT_GE(optimal, 10);
}

TEST(PlanGuide, AWrongGuessGivesNoBadPlanAndNoFalseProof) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    // Without some boxes the rest still fit, and with alignments they may not.
    Problem problem = bench::gappy_jigsaw(12, seed);
    const bool is_aligned = seed % 2 == 1;
    if (is_aligned) problem.items[0].alignment = problem.items[1].alignment = 48_KiB;
    std::vector<uint64_t> offsets(problem.items.size());
    const Plan result = plan(problem.view(), offsets, {.steps = 3'000'000}).value();
    EXPECT_EQ(validate(problem.view(), offsets).value(), result.height) << "seed " << seed;
    EXPECT_TRUE(is_aligned || !result.is_optimal || result.height <= 1_MiB) << "seed " << seed;
  }
}

TEST(PlanGuide, LeavesAloneWhatItWouldNeedMuchMemoryFor) {
  const auto can_take = [](const Problem& problem) {
    Workspace workspace{Host()};
    Model model;
    model.build(problem.view(), workspace).value();
    return Ties::can_take(model);
  };
  EXPECT_TRUE(can_take(bench::jigsaw(1000, 1)));
  EXPECT_FALSE(can_take({.items = std::vector<PlanItem>(1000, {1, 1, 0, 1})}));
}

TEST(PlanGuide, SurvivesEachRefusalOfHostMemory) {
  const Problem problem = bench::jigsaw(60, 9);
  std::vector<uint64_t> offsets(problem.items.size());
  for (uint64_t n = 1;; ++n) {
    test::CountingHost host;
    host.fail(n);
    const Result<Plan> result = plan(problem.view(), offsets, {.steps = 2'000'000}, host.hooks());
    ASSERT_EQ(host.bytes(), 0u);
    if (host.refusals() == 0) break;
    ASSERT_TRUE(test::fails(result, ErrorCode::out_of_host_memory)) << "allocation " << n;
  }
}

}  // namespace
}  // namespace pave::core::planner
