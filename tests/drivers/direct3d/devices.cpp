#include "drivers/direct3d/devices.h"

#include <iostream>

namespace pave::test::on_drivers {

void on_each_device(Needs needs, const std::function<void(const Harness&)>& body,
                    const Setting& /*setting*/) {
  const int needed_tier = needs == Needs::safe_stray_access ? 2 : needs == Needs::sparse ? 1 : 0;
  std::string refusal = "there is no adapter";
  bool found = false;
  bool ran = false;
  for (const tool::direct3d::Adapter& adapter : tool::direct3d::list_adapters()) {
    std::optional<Harness> device;
    try {
      device.emplace(tool::DeviceOptions{.index = adapter.index, .validate = Harness::can_validate()});
    } catch (const std::runtime_error& error) {
      refusal = error.what();
      continue;
    }
    found = true;
    if (tiled_tier(*device) < needed_tier) continue;
    std::cout << "on " << adapter.name() << ", at tiled tier " << tiled_tier(*device) << '\n';
    SCOPED_TRACE(adapter.name());
    body(*device);
    EXPECT_EQ(device->faults(), "");
    ran = true;
  }
  if (!found) return skip_for_want_of_a_driver(refusal);
  if (!ran) GTEST_SKIP() << "no device has tiled resources of tier " << needed_tier;
}

D3D12_TILED_RESOURCES_TIER tiled_tier(const Harness& device) {
  D3D12_FEATURE_DATA_D3D12_OPTIONS options{};
  tool::direct3d::check(
      device.handle()->CheckFeatureSupport(D3D12_FEATURE_D3D12_OPTIONS, &options, sizeof options),
      "CheckFeatureSupport");
  return options.TiledResourcesTier;
}

}  // namespace pave::test::on_drivers
