#include <pave/planner.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "../../bench/plan_problems.h"
#include "algorithms/planner/model.h"
#include "plan_model.h"
#include "support/counting_host.h"
#include "support/property.h"
#include "support/results.h"

namespace pave::test::planning {
namespace {

using namespace std::chrono_literals;

constexpr ErrorCode invalid = ErrorCode::invalid_argument;
constexpr PlanEffort until_proved{.steps = UINT64_MAX};
/// Enough items for the methods that large problems get, even if some have no size.
constexpr uint32_t large = core::planner::Model::max_small * 9 / 8;

// Plans

TEST(Planner, GivesAValidPlanAtAnyEffort) {
  property([](Dice& dice) {
    const uint64_t steps = dice.roll(uint64_t{1} << dice.roll(19));
    const uint64_t count = dice.roll(150);
    const Problem problem = random_problem(dice, count, dice.roll(2) * dice.roll(1 + count * count / 4));
    Offsets offsets(count, UINT64_MAX);
    const Plan result = plan(problem, offsets, {.steps = steps}).value();
    RC_ASSERT(checked_height(problem, offsets) == std::optional(result.height));
    RC_ASSERT(result.lower_bound == most_live(problem));
    RC_ASSERT(result.is_optimal || result.height > result.lower_bound);
  });
}

TEST(Planner, GivesALargeProblemAValidPlanWithNoPairsFewOrMany) {
  uint64_t seed = 0;
  for (const uint64_t pairs : {0u, large, large * large / 128}) {
    const Problem problem = seeded_problem(++seed, large, pairs);
    for (const uint64_t steps : {0u, 8'000'000u}) {
      Offsets offsets(large, UINT64_MAX);
      const Plan result = plan(problem, offsets, {.steps = steps}).value();
      EXPECT_EQ(checked_height(problem, offsets), result.height) << pairs << " pairs, " << steps << " steps";
    }
  }
}

TEST(Planner, FindsAndProvesTheOptimumOfASmallProblem) {
  for (uint64_t seed = 0; seed < 280; ++seed) {
    const Problem problem = seeded_problem(seed, 4 + seed % 4, seed % 7);
    Offsets offsets(problem.items.size());
    const Plan result = plan(problem, offsets, until_proved).value();
    ASSERT_EQ(result.height, brute_force(problem)) << "seed " << seed;
    ASSERT_EQ(checked_height(problem, offsets), result.height) << "seed " << seed;
    ASSERT_TRUE(result.is_optimal) << "seed " << seed;
  }
}

// A search that backed up through the other problems' decisions would not finish.
TEST(Planner, ProvesTheOptimumOfManySmallProblemsInARow) {
  Problem whole;
  uint64_t optimum = 0;
  for (uint64_t part = 0; part < 30; ++part) {
    const Problem problem = seeded_problem(part, 6, 0);
    optimum = std::max(optimum, brute_force(problem));
    for (const PlanItem& item : problem.items)
      whole.items.push_back({item.size, item.alignment, 100 * part + item.begin, 100 * part + item.end});
  }
  Offsets offsets(whole.items.size());
  const Plan result = plan(whole, offsets, {.steps = 50'000'000}).value();
  EXPECT_EQ(result.height, optimum);
  EXPECT_TRUE(result.is_optimal);
}

TEST(Planner, KnowsWhatPaddingAndPairsAddToTheBound) {
  Problem padded;
  Problem paired;
  for (uint32_t i = 0; i < 40; ++i) {
    padded.items.push_back({.size = 1 + i, .alignment = 256, .end = 1});
    paired.items.push_back({.size = 1 + i, .begin = i, .end = i + 1});
    for (uint32_t other = 0; other < i; ++other) paired.apart.push_back({i, other});
  }
  Offsets offsets(40);
  for (const auto& [problem, optimum] : {std::pair(padded, 39u * 256 + 1), std::pair(paired, 40u * 41 / 2)}) {
    const Plan result = plan(problem, offsets).value();
    EXPECT_EQ(result.height, optimum);
    EXPECT_GT(result.height, result.lower_bound);
    EXPECT_TRUE(result.is_optimal);
  }
}

TEST(Planner, NeverGivesAHigherPlanForMoreSteps) {
  int improvements = 0;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Problem problem = seeded_problem(seed, 80, seed % 2 * 300);
    Offsets offsets(80);
    uint64_t height = plan(problem, offsets, {.steps = 0})->height;
    for (uint64_t steps = 1000; steps < 1'000'000; steps *= 2) {
      const uint64_t before = std::exchange(height, plan(problem, offsets, {.steps = steps})->height);
      ASSERT_LE(height, before) << "seed " << seed << ", " << steps << " steps";
      improvements += height < before;
    }
  }
  EXPECT_GE(improvements, 8);
}

// A change to the method may change these numbers. A change of platform or compiler must not.
TEST(Planner, GivesTheSamePlanEverywhere) {
  const auto digest = [](const Problem& problem, uint64_t steps) {
    Offsets offsets(problem.items.size());
    plan(problem, offsets, {.steps = steps}).value();
    return std::accumulate(offsets.begin(), offsets.end(), uint64_t{0},
                           [](uint64_t sum, uint64_t offset) { return sum * 31 + offset; });
  };
  EXPECT_EQ(digest(seeded_problem(1, 200, 0), 0), 7969936823890706417u);
  EXPECT_EQ(digest(seeded_problem(2, 200, 0), 2'000'000), 4697812732752771689u);
  EXPECT_EQ(digest(seeded_problem(3, 200, 2'000), 2'000'000), 2386800884847301642u);
  EXPECT_EQ(digest(seeded_problem(4, large, 100), 8'000'000), 7357795970225983846u);
  EXPECT_EQ(digest({bench::gappy_jigsaw(60, 1).items}, 6'000'000), 11071144984409134080u);
}

TEST(Planner, GivesTheFirstPlanWhenThereIsNoTime) {
  const Problem problem = seeded_problem(3, 200, 2'000);
  Offsets first(200);
  Offsets hurried(200);
  ASSERT_FALSE(plan(problem, first, {.steps = 0})->is_optimal);
  for (const auto limit : {0ns, -1ns}) {
    ASSERT_OK(plan(problem, hurried, PlanEffort::within(limit)));
    EXPECT_EQ(hurried, first);
  }
}

TEST(Planner, TakesAwkwardShapesInLinearMemory) {
  constexpr uint64_t count = 10'000;
  using Shape = PlanItem (*)(uint64_t);
  const Shape all_at_once = [](uint64_t) { return PlanItem{8, 1, 0, 1}; };
  const Shape nested = [](uint64_t i) { return PlanItem{8, 1, i, 2 * count - i}; };
  const Shape staircase = [](uint64_t i) { return PlanItem{8, 1, i, i + count / 2}; };
  const Shape one_long = [](uint64_t i) { return PlanItem{8, 1, i, i == 0 ? count : i + 1}; };
  for (const Shape shape : {all_at_once, nested, staircase, one_long}) {
    Problem problem;
    for (uint64_t i = 0; i < count; ++i) problem.items.push_back(shape(i));
    Offsets offsets(count);
    uint64_t taken = 0;
    const HostAllocator tally{.allocate =
                                  [](void* user, size_t size, size_t alignment) {
                                    *static_cast<uint64_t*>(user) += size;
                                    return core::Host().allocate(size, alignment);
                                  },
                              .free = [](void*, void* memory, size_t size,
                                         size_t alignment) { core::Host().free(memory, size, alignment); },
                              .user = &taken};
    const Plan result = plan(problem, offsets, {.steps = 0}, tally).value();
    EXPECT_EQ(validate(problem, offsets).value(), result.height);
    EXPECT_EQ(result.height, result.lower_bound);
    EXPECT_LT(taken, 200 * count);
  }
}

TEST(Planner, TakesNothingAndTheLargestNumbers) {
  EXPECT_TRUE(plan({}, {})->is_optimal);
  EXPECT_EQ(validate({}, {}).value(), 0u);

  constexpr uint64_t quarter = uint64_t{1} << 62;
  const Problem problem{
      {{quarter + 1, quarter, 0, UINT64_MAX}, {quarter + 5, 2 * quarter, UINT64_MAX - 1, UINT64_MAX}}};
  Offsets offsets(2);
  EXPECT_EQ(plan(problem, offsets, until_proved)->height, 3 * quarter + 1);
  EXPECT_EQ(validate(problem, offsets).value(), 3 * quarter + 1);
}

// Faults

TEST(Planner, AndTheValidatorNameWhatIsWrongWithAProblem) {
  const PlanItem fine{.size = 1, .end = 1};
  const std::pair<Problem, const char*> cases[] = {
      {{{fine, {.size = 1, .alignment = 0}}}, "item 1 has an alignment of 0"},
      {{{fine, {.size = 1, .begin = 5, .end = 4}}}, "item 1 ends at 4, before it begins at 5"},
      {{{fine, fine}, {{0, 2}}}, "pair 0 names item 2, and there are 2 items"},
      {{{fine, fine}, {{0, 1}, {1, 1}}}, "pair 1 names item 1 twice"},
      {{{fine}}, "2 offsets for 1 items"},
      {{std::vector<PlanItem>(PlanProblem::max_items + 1)}, "the limit is 4194304"},
  };
  for (const auto& [problem, message] : cases) {
    Offsets offsets{0, 1};
    EXPECT_TRUE(fails(validate(problem, offsets), invalid, {message}));
    EXPECT_TRUE(fails(plan(problem, offsets), invalid, {message}));
  }
}

TEST(Planner, RefusesAHeightThatOverflows) {
  const PlanItem overflowing[] = {{.size = UINT64_MAX - 4, .end = 1},
                                  {.size = 1, .alignment = UINT64_MAX, .end = 1}};
  for (const uint32_t count : {3u, large}) {
    for (const PlanItem& item : overflowing) {
      Problem problem{std::vector<PlanItem>(count, {.size = 1, .end = 1})};
      problem.items[1] = problem.items[2] = item;
      Offsets offsets(count);
      EXPECT_TRUE(fails(plan(problem, offsets), invalid, {"overflows 64 bits at item"}));
    }
  }
}

TEST(Planner, AndTheValidatorSurviveEachRefusalOfHostMemory) {
  for (const uint32_t count : {60u, large}) {
    const Problem problem = seeded_problem(3, count, 200);
    Offsets offsets(count);
    const auto sweep = [&](auto call) {
      for (uint64_t n = 1;; ++n) {
        CountingHost host;
        host.fail(n);
        const auto result = call(host.hooks());
        ASSERT_EQ(host.bytes(), 0u);
        if (host.refusals() == 0) {
          ASSERT_OK(result);
          ASSERT_GT(n, 5u);
          return;
        }
        ASSERT_TRUE(fails(result, ErrorCode::out_of_host_memory)) << "allocation " << n;
      }
    };
    sweep([&](const HostAllocator& host) { return plan(problem, offsets, {.steps = 200'000}, host); });
    sweep([&](const HostAllocator& host) { return validate(problem, offsets, host); });
  }
}

TEST(PlanValidator, NamesEachKindOfFault) {
  const Problem problem{{{8, 4, 0, 2}, {8, 1, 1, 3}, {8, 1, 3, 4}}, {{2, 0}}};
  const auto check = [&](const Offsets& offsets) { return validate(problem, offsets); };
  EXPECT_EQ(check({0, 8, 8}).value(), 16u);
  EXPECT_TRUE(fails(check({2, 16, 16}), invalid, {"item 0 is at offset 2", "multiple of 4"}));
  EXPECT_TRUE(fails(check({0, 7, 8}), invalid, {"items 0 and 1", "time 1", "offset 7"}));
  EXPECT_TRUE(fails(check({0, 8, 7}), invalid, {"items 2 and 0 must be apart"}));
  EXPECT_TRUE(fails(check({0, UINT64_MAX - 7, 8}), invalid, {"item 1", "overflows"}));
}

TEST(PlanValidator, AgreesWithTheSlowCheckWhenAnItemIsMoved) {
  int refused = 0;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    SeededDice dice(seed);
    const Problem problem = random_problem(dice, 1 + seed % 20, seed % 5);
    Offsets offsets(problem.items.size());
    const uint64_t height = plan(problem, offsets, {.steps = 0})->height;
    const uint64_t moved = dice.roll(offsets.size());
    offsets[moved] = dice.roll(1 + height / problem.items[moved].alignment) * problem.items[moved].alignment;
    const Result<uint64_t> result = validate(problem, offsets);
    ASSERT_EQ(result ? std::optional(*result) : std::nullopt, checked_height(problem, offsets))
        << "seed " << seed;
    refused += !result;
  }
  EXPECT_GT(refused, 200);
  EXPECT_LT(refused, 800);
}

}  // namespace
}  // namespace pave::test::planning
