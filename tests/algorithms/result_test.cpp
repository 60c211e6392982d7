#include <pave/result.h>

#include <memory>

#include "support/results.h"

namespace pave::test {
namespace {

TEST(Error, FormatsEveryPlaceholderAcrossClauses) {
  Error error(ErrorCode::busy, "{text} wants {size} of {size}", "a", 12, 3 << 20);
  error.append("timeline {x} is at {}", 255, UINT64_MAX).with_native(-2);
  EXPECT_EQ(error.message(),
            "a wants 12 bytes of 3145728 bytes (3 MiB); timeline 0xff is at 18446744073709551615");
  EXPECT_EQ(error.native(), -2);
}

TEST(Error, CutsItsMessageToFit) {
  char text[5];
  EXPECT_EQ(Error(ErrorCode::busy, "frame {}", 10).format(text), 8u);
  EXPECT_STREQ(text, "fram");
}

TEST(Result, HoldsAMoveOnlyValueOrAnError) {
  Result<std::unique_ptr<int>> result = std::make_unique<int>(7);
  EXPECT_EQ(std::move(result).transform([](auto owner) { return *owner; }).value(), 7);
  result = Error(ErrorCode::busy, "not yet");
  EXPECT_TRUE(fails(result, ErrorCode::busy, {"not yet"}));
  EXPECT_EQ(std::move(result).value_or(nullptr), nullptr);
}

TEST(ResultDeathTest, ValueOfAnErrorPrintsItAndAborts) {
  EXPECT_DEATH(Result<int>(Error(ErrorCode::busy, "frame {}", 3)).value(), "pave: frame 3");
}

}  // namespace
}  // namespace pave::test
