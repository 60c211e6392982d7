#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdint>
#include <vector>

namespace pave::test {

/// The choices of one run of a property. RapidCheck draws them, and shrinks them when the property fails.
class Dice {
 public:
  explicit Dice(const std::vector<uint32_t>& rolls) : rolls_(rolls) {}

  bool more() const { return next_ < rolls_.size(); }
  /// From 0 to `sides - 1`.
  uint64_t roll(uint64_t sides) { return more() ? rolls_[next_++] % sides : 0; }

 private:
  const std::vector<uint32_t>& rolls_;
  size_t next_ = 0;
};

/// Checks `body(dice)` on 100 runs of up to a few thousand rolls. CTest fixes the seed through RC_PARAMS.
template <class Body>
void property(Body body) {
  EXPECT_TRUE(rc::check([&] {
    const auto any_roll = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint32_t>());
    const auto rolls = *rc::gen::scale(50, rc::gen::container<std::vector<uint32_t>>(any_roll));
    Dice dice(rolls);
    body(dice);
  }));
}

}  // namespace pave::test
