#pragma once

#include "library/rig.h"

namespace pave::test {

inline constexpr Promises any_buffers{.one_buffer = false};
inline constexpr Promises any_addresses{.stable_addresses = false};

/// The backing of a new arena, which `backing_for` must have foretold.
inline Result<Backing> choice(Rig& rig, api::ArenaDesc desc) {
  desc.usage |= storage;
  const Result<Backing> foretold = rig.pave.backing_for(desc);
  Result<Backing> made =
      rig.pave.create_arena(desc).transform([](api::Arena arena) { return arena.backing(); });
  EXPECT_EQ(foretold.has_value(), made.has_value());
  if (foretold && made) EXPECT_EQ(*foretold, *made);
  return made;
}

}  // namespace pave::test
