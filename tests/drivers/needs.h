#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace pave::test::on_drivers {

/// What a test needs of a device.
enum class Needs {
  anything,
  sparse,
  safe_stray_access,  ///< Sparse buffers whose unbound pages a shader may touch.
};

/// For a test that found no driver to run on. With PAVE_REQUIRE_DRIVERS set, it fails instead.
inline void skip_for_want_of_a_driver(const std::string& why) {
  if (std::getenv("PAVE_REQUIRE_DRIVERS")) FAIL() << "this test may not be left out: " << why;
  GTEST_SKIP() << why;
}

}  // namespace pave::test::on_drivers
