#pragma once

// For tests that run on many devices.

#include <gtest/gtest.h>

#include <algorithm>
#include <ostream>
#include <string>

#include "library/native.h"

namespace pave::test {

/// A profile as a test's parameter.
struct Device {
  fake::Profile profile;

  /// As part of a test's name.
  [[nodiscard]] std::string name() const {
    std::string name = profile.id;
    std::ranges::replace(name, '-', '_');
    return name;
  }
  friend void PrintTo(const Device& device, std::ostream* out) { *out << device.name(); }
};

inline std::vector<Device> devices() {
  std::vector<Device> all;
  for (const fake::Profile& profile : profiles()) all.push_back({profile});
  return all;
}

inline std::vector<Device> sparse_devices() {
  std::vector<Device> all = devices();
  std::erase_if(all, [](const Device& device) { return !has_sparse_buffers(device.profile); });
  return all;
}

inline std::vector<fake::Profile> made_up_and_reported_profiles() {
  std::vector<fake::Profile> all = reported_profiles();
  std::ranges::copy(profiles(), std::back_inserter(all));
  return all;
}

/// `stand_in` serves where there is no report of that device.
inline fake::Profile reported_or(std::string_view id, const fake::Profile& stand_in) {
  const std::vector<fake::Profile> all = reported_profiles();
  const auto found = std::ranges::find(all, id, &fake::Profile::id);
  return found != all.end() ? *found : stand_in;
}

}  // namespace pave::test

/// Runs a parameterised suite once for each of `parameters`, as On/Suite.Test/parameter.
#define PAVE_RUN_ON(suite, parameters) \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::ValuesIn(parameters), testing::PrintToStringParamName())
