#pragma once

#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {

using Bytes = std::vector<std::byte>;

struct TransferSetting {
  Device device;
  bool in_parts;

  friend void PrintTo(const TransferSetting& setting, std::ostream* out) {
    *out << setting.device.name() << (setting.in_parts ? "_in_parts" : "_whole");
  }
};

inline std::vector<TransferSetting> transfer_settings() {
  std::vector<TransferSetting> settings;
  for (const Device& device : devices()) settings.insert(settings.end(), {{device, false}, {device, true}});
  return settings;
}

/// Each test runs whole and in parts, on every device. An API's own tests of images join this suite.
struct Transfers : testing::TestWithParam<TransferSetting> {
  void finish(api::Transfer transfer) {
    for (int frames = 0; !transfer.poll().value(); ++frames) {
      ASSERT_LT(frames, 2000);
      rig.end_frame();
      ASSERT_OK(transfer.resume(rig.cmd()));
    }
  }

  template <class... Source>
  Bytes read(uint64_t size, const Source&... source) {
    Bytes bytes(size);
    finish(rig.pave.readback(rig.cmd(), source..., bytes).value());
    return bytes;
  }

  api::Buffer buffer(uint64_t size, const api::MemoryDesc& desc = {}) {
    return rig.pave.create_buffer(buffer_info(size, storage), desc).value();
  }

  Rig rig{{GetParam().device.profile, {.real_bytes = true}, [](api::AllocatorDesc& desc) {
             desc.limits.staging_bytes = GetParam().in_parts ? 3000 : 64_MiB;
           }}};
};

}  // namespace pave::test
