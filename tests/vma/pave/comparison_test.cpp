// Pave succeeds wherever VMA does, and refuses with the same codes.

#include <gtest/gtest-spi.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "vma/scenarios.h"

namespace pave::test {
namespace {

using AgainstVma = testing::TestWithParam<Scenario>;

TEST_P(AgainstVma, GivesTheSameOutcomes) {
  const std::string name(GetParam().name);
  const std::string path = PAVE_OUTCOMES_FOLDER "/" + name + ".txt";
  std::string command = "\"" PAVE_OUTCOMES_PROGRAM "\" " + name + " \"" + path + '"';
#ifdef _WIN32
  command = '"' + command + '"';
#endif
  ASSERT_EQ(std::system(command.c_str()), 0) << command;

  std::ifstream outcomes(path);
  ASSERT_NE(outcomes.peek(), EOF);
  Judge judge = Judge::reading(outcomes);
  GetParam().run(judge);
  ASSERT_EQ(judge.differences(), 0U);
  EXPECT_EQ(outcomes.peek(), EOF) << "VMA went further";
}

INSTANTIATE_TEST_SUITE_P(In, AgainstVma, testing::ValuesIn(scenarios()), testing::PrintToStringParamName());

TEST(Judging, AllowsNothingButFindingMoreRoom) {
  std::stringstream outcomes;
  Judge writer = Judge::writing(outcomes);
  for (const VkResult result :
       {out_of_memory, out_of_memory, not_present, VK_SUCCESS, VK_SUCCESS, VK_SUCCESS})
    writer.same("a call", result, 1);
  Judge judge = Judge::reading(outcomes);
  EXPECT_FALSE(judge.no_worse("a call", VK_SUCCESS, 1));
  EXPECT_NONFATAL_FAILURE(judge.same("a call", VK_SUCCESS, 1), "VMA gives result -2");
  EXPECT_NONFATAL_FAILURE(judge.no_worse("a call", VK_SUCCESS, 1), "VMA gives result -8");
  EXPECT_NONFATAL_FAILURE(judge.no_worse("a call", out_of_memory, 1), "Pave result -2");
  EXPECT_NONFATAL_FAILURE(judge.same("a call", VK_SUCCESS, 2), "value 2");
  EXPECT_NONFATAL_FAILURE(judge.same("another call", VK_SUCCESS, 1), "parted");
}

TEST(Judging, AllowsOnlyALowerCount) {
  std::stringstream outcomes("0 5 a count\n0 5 a count\n");
  Judge judge = Judge::reading(outcomes);
  judge.no_more("a count", 4);
  EXPECT_NONFATAL_FAILURE(judge.no_more("a count", 6), "VMA has 5");
}

}  // namespace
}  // namespace pave::test
