#pragma once

#include <cstdint>

namespace pave::core {

/// `std::has_single_bit` is a library call where the target is not known to count bits.
constexpr bool is_power_of_two(uint64_t value) { return (value ^ (value - 1)) > value - 1; }

/// The distance from `offset` up to the next multiple of `alignment`, which is any number but zero.
constexpr uint64_t padding(uint64_t offset, uint64_t alignment) {
  if ((alignment & (alignment - 1)) == 0) [[likely]]
    return (0 - offset) & (alignment - 1);
  const uint64_t past = offset % alignment;
  return past == 0 ? 0 : alignment - past;
}

constexpr uint64_t saturating_add(uint64_t a, uint64_t b) { return a > UINT64_MAX - b ? UINT64_MAX : a + b; }
constexpr uint64_t saturating_multiply(uint64_t a, uint64_t b) {
  return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}
constexpr uint64_t saturating_sub(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

/// Saturates, so that a later check against a limit also catches an overflow.
constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return saturating_add(value, padding(value, unit));
}

constexpr uint64_t divide_up(uint64_t value, uint64_t unit) { return value / unit + (value % unit != 0); }

inline constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;

/// An index into a table of 2 to the power of `bits`, for one multiplication.
constexpr uint32_t hash_to_bits(uint64_t value, int bits) {
  return static_cast<uint32_t>(value * golden_ratio >> (64 - bits));
}

/// Spreads neighbouring inputs over all 64 bits.
constexpr uint64_t scramble(uint64_t value) {
  value = (value ^ (value >> 32)) * golden_ratio;
  value = (value ^ (value >> 29)) * golden_ratio;
  return value ^ (value >> 32);
}

}  // namespace pave::core
