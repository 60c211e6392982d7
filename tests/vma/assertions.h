// Makes VMA_ASSERT record a failure and carry on. It comes ahead of either implementation.

#pragma once

#include <cstddef>
#include <string>

namespace pave::test {

/// Fails the running test, unless an `Assertions` is alive. Thread-safe.
void record_assertion(const char* text);

/// While one is alive, the latest of them collects assertions.
class Assertions {
 public:
  Assertions();
  ~Assertions();
  Assertions(const Assertions&) = delete;
  Assertions& operator=(const Assertions&) = delete;

  /// The text of those since the last call, a line each.
  [[nodiscard]] std::string take();

 private:
  friend void record_assertion(const char* text);

  Assertions* outer_;
  std::string text_;
};

}  // namespace pave::test

#define VMA_ASSERT(condition) ((condition) ? void() : ::pave::test::record_assertion(#condition))
