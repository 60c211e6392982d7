// What the tests need to know of the macros in implementation.cpp.

#pragma once

#include <cstdint>
#include <string>

namespace pave::test {

constexpr uint64_t margin = 16;

/// What `VMA_LEAK_LOG_FORMAT` has been given.
inline std::string leak_log;

}  // namespace pave::test
