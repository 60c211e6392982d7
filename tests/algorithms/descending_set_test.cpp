#include "algorithms/descending_set.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "support/results.h"

namespace pave::core {
namespace {

TEST(DescendingSet, GivesEachNumberOnceFromTheTopEvenAsLowerOnesArrive) {
  std::mt19937 random(1);
  for (const uint32_t count : {1u, 64u, 65u, 4096u, 4097u, 100'000u}) {
    DescendingSet set{Host()};
    ASSERT_OK(set.open(count, "a test"));
    std::set<uint32_t, std::greater<>> model;
    const auto insert = [&](uint32_t number) { set.insert(number), model.insert(number); };
    for (int round = 0; round < 3; ++round) {
      insert(count - 1);
      for (int i = 0; i < 50; ++i) insert(static_cast<uint32_t>(random() % count));
      set.drain([&](uint32_t number) {
        ASSERT_FALSE(model.empty());
        EXPECT_EQ(number, model.extract(model.begin()).value());
        if (number > 0) insert(random() % 2 == 0 ? number - 1 : static_cast<uint32_t>(random() % number));
      });
      EXPECT_TRUE(model.empty());
    }
  }
}

}  // namespace
}  // namespace pave::core
