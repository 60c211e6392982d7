#include "drivers/vulkan/devices.h"

#include <iostream>

namespace pave::test::on_drivers {

using tool::vulkan::Adapter;

void on_each_device(Needs needs, const std::function<void(const Harness&)>& body, const Setting& setting,
                    bool expects_messages) {
  std::optional<tool::vulkan::Instance> instance;
  try {
    instance.emplace(tool::vulkan::InstanceOptions{.validate = true, .api_version = setting.api_version});
  } catch (const std::runtime_error& error) {
    return skip_for_want_of_a_driver(error.what());
  }
  bool ran = false;
  for (const Adapter& adapter : instance->adapters()) {
    const vk::Features& features = adapter.advice.features;
    if (!features.timeline_semaphore || !features.buffer_device_address) continue;
    if (needs != Needs::anything && !features.sparse_buffers) continue;
    const Harness device(*instance, adapter);
    std::cout << "on " << adapter.name()
              << (device.binds_have_own_queue() ? ", binds on their own queue\n" : "\n");
    SCOPED_TRACE(adapter.name());
    body(device);
    ran = true;
  }
  EXPECT_EQ(instance->message_count() > 0, expects_messages && ran);
  if (!ran)
    skip_for_want_of_a_driver(needs != Needs::anything ? "no device has sparse buffers"
                                                       : "no device has buffer device addresses");
}

}  // namespace pave::test::on_drivers
