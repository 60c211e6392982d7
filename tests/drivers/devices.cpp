#include "drivers/devices.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

// Drivers are unloaded before the leak check, which then takes their globals for leaks. Pave's own host
// memory is counted exactly by the tests on the fake device.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }  // NOLINT

namespace pave::test {
namespace {

using tool::Adapter;
using tool::Device;

void skip(const std::string& why) {
  if (std::getenv("PAVE_REQUIRE_DRIVERS")) FAIL() << "this test may not be left out: " << why;
  GTEST_SKIP() << why;
}

}  // namespace

void on_each_device(Needs needs, const std::function<void(const Device&)>& body, uint32_t api_version,
                    bool expects_messages) {
  std::optional<tool::Instance> instance;
  try {
    instance.emplace(tool::InstanceOptions{.validate = true, .api_version = api_version});
  } catch (const std::runtime_error& error) {
    return skip(error.what());
  }
  bool ran = false;
  for (const Adapter& adapter : instance->adapters()) {
    const vk::Features& features = adapter.advice.features;
    if (!features.timeline_semaphore || !features.buffer_device_address) continue;
    if (needs == Needs::sparse && !features.sparse_buffers) continue;
    const Device device(*instance, adapter);
    std::cout << "on " << adapter.name()
              << (device.binds_have_own_queue() ? ", binds on their own queue\n" : "\n");
    SCOPED_TRACE(adapter.name());
    body(device);
    ran = true;
  }
  EXPECT_EQ(instance->message_count() > 0, expects_messages && ran);
  if (!ran)
    skip(needs == Needs::sparse ? "no device has sparse buffers" : "no device has buffer device addresses");
}

}  // namespace pave::test
