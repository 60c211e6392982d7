#pragma once

#include <cstdint>
#include <string>

namespace pave::fake {

/// `rule` is a rule number ("O7") or one of: barrier, bounds, callbacks, contents, deadlock, feature, handle,
/// layout, leak, lifetime, limit, race, state, usage, and unmodelled for what the API allows but the fake
/// does not know.
struct Breach {
  std::string rule;
  std::string message;
};

using Submission = uint64_t;

}  // namespace pave::fake
