#pragma once

#include <gmock/gmock.h>
#include <pave/result.h>

#include <ostream>
#include <string>

namespace pave {

inline void PrintTo(ErrorCode code, std::ostream* out) { *out << to_string(code); }

namespace test {

template <class T>
testing::AssertionResult succeeds(const Result<T>& result) {
  if (result) return testing::AssertionSuccess();
  return testing::AssertionFailure() << to_string(result.error().code()) << ": " << result.error().message();
}

/// Whether `result` is an error with this code, whose message holds each of `parts`.
template <class T>
testing::AssertionResult fails(const Result<T>& result, ErrorCode code,
                               std::initializer_list<std::string> parts = {}) {
  if (result) return testing::AssertionFailure() << "it succeeded";
  const std::string message = result.error().message();
  if (result.error().code() != code) return succeeds(result);
  for (const std::string& part : parts) {
    if (message.find(part) == std::string::npos) {
      return testing::AssertionFailure() << "'" << part << "' is not in: " << message;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace test
}  // namespace pave

#define EXPECT_OK(result) EXPECT_TRUE(::pave::test::succeeds(result))
#define ASSERT_OK(result) ASSERT_TRUE(::pave::test::succeeds(result))
