// What the tests of resources and of transfers on real drivers share.

#pragma once

#include <algorithm>
#include <iostream>
#include <random>

#include "drivers/devices.h"
#include "gpu/frame_loop.h"
#include "gpu/infos.h"
#include "support/results.h"

namespace pave::test::on_drivers {

using tool::buffer_info;
using tool::Device;
using tool::image_info;
using Bytes = std::vector<std::byte>;

constexpr VkBufferUsageFlags usage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkFormat rgba = VK_FORMAT_R8G8B8A8_UNORM;

inline Bytes noise(uint64_t size, uint32_t seed = 1) {
  std::mt19937 random(seed);
  Bytes bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

/// Names the first difference, where GoogleTest would print both in full.
inline testing::AssertionResult same(std::span<const std::byte> found, std::span<const std::byte> expected) {
  if (std::ranges::equal(found, expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << found.size() << " bytes differ from the " << expected.size()
                                     << " expected, at "
                                     << std::ranges::mismatch(found, expected).in1 - found.begin();
}

/// Says what a device lacks. The test goes on with the other devices.
inline void leave_out(const std::string& what) { std::cout << "  left out: " << what << '\n'; }

/// An allocator, and frames that stay in flight.
struct Rig {
  Rig(const Device& on, uint64_t staging_bytes) : device(on), frames(on), cmd(frames.begin()) {
    vk::AllocatorDesc desc = device.allocator_desc();
    desc.limits.staging_bytes = staging_bytes;
    desc.reporter.report = [](void*, const Error& error) { ADD_FAILURE() << error.message(); };
    pave = vk::Allocator::create(desc).value();
  }

  void end_frame() {
    frames.submit(pave.advance(frames.point()).value());
    cmd = frames.begin();
  }
  /// Ends the frame, and retires it.
  void drain() {
    const vk::Point point = frames.point();
    end_frame();
    frames.wait(point);
    pave.submit_binds().value();
  }

  /// Takes as many frames as the ticket needs. An upload that fits takes none, so only its own barriers order
  /// it before what follows.
  template <class... Target>
  void upload(const Bytes& bytes, const Target&... target) {
    vk::Transfer ticket = tool::unwrap(pave.upload(cmd, target..., bytes));
    while (!ticket.is_recorded()) resume(ticket);
  }
  template <class... Source>
  Bytes readback(uint64_t size, const Source&... source) {
    Bytes bytes(size, std::byte{0xEE});
    vk::Transfer ticket = tool::unwrap(pave.readback(cmd, source..., bytes));
    EXPECT_FALSE(ticket.is_ready().value()) << "its frame has not been submitted";
    while (!ticket.is_ready().value()) resume(ticket);
    return bytes;
  }
  void resume(vk::Transfer& ticket) {
    if (frames.point().value > 10'000) throw std::runtime_error("a transfer makes no progress");
    end_frame();
    tool::unwrap(ticket.resume(cmd));
  }

  /// What `record(buffer)` copies. It checks Pave's transfers from outside, as a round trip alone would hide
  /// a mistake that both directions make.
  template <class Record>
  Bytes copy_out(uint64_t size, Record record) {
    const vk::Buffer host =
        pave.create_buffer(buffer_info(size, usage), {.intent = Intent::readback}).value();
    tool::full_barrier(cmd);
    record(host.buffer());
    drain();
    Bytes bytes(size);
    EXPECT_OK(host.read(0, bytes));
    return bytes;
  }
  Bytes copy_out(VkBuffer buffer, uint64_t offset, uint64_t size) {
    const VkBufferCopy region{offset, 0, size};
    return copy_out(size, [&](VkBuffer host) { vkCmdCopyBuffer(cmd, buffer, host, 1, &region); });
  }

  [[nodiscard]] VkMemoryPropertyFlags flags_of(uint32_t type) const {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(device.adapter().handle, &memory);
    return memory.memoryTypes[type].propertyFlags;
  }

  [[nodiscard]] bool supports(const VkImageCreateInfo& info) const {
    VkImageFormatProperties most;
    return vkGetPhysicalDeviceImageFormatProperties(device.adapter().handle, info.format, info.imageType,
                                                    info.tiling, info.usage, info.flags,
                                                    &most) == VK_SUCCESS &&
           info.mipLevels <= most.maxMipLevels && info.arrayLayers <= most.maxArrayLayers;
  }

  template <class Function>
  Function load(const char* name) const {
    return reinterpret_cast<Function>(vkGetDeviceProcAddr(device.handle(), name));
  }

  const Device& device;
  vk::Allocator pave;
  tool::FrameLoop frames;
  VkCommandBuffer cmd;
};

struct Setting {
  uint32_t api_version;
  uint64_t staging_bytes;
};

inline std::string name_of(const testing::TestParamInfo<Setting>& info) {
  return "Vulkan1_" + std::to_string(VK_API_VERSION_MINOR(info.param.api_version)) +
         (info.param.staging_bytes < Limits{}.staging_bytes ? "_InParts" : "");
}

class OnDrivers : public testing::TestWithParam<Setting> {
 protected:
  static void with_rig(const std::function<void(Rig&)>& body, Needs needs = Needs::anything) {
    const auto run = [&](const Device& device) {
      Rig rig(device, GetParam().staging_bytes);
      body(rig);
    };
    on_each_device(needs, run, GetParam().api_version);
  }
};

const auto whole_at_each_version = {Setting{VK_API_VERSION_1_1, Limits{}.staging_bytes},
                                    Setting{VK_API_VERSION_1_2, Limits{}.staging_bytes},
                                    Setting{VK_API_VERSION_1_3, Limits{}.staging_bytes}};

/// Fills a buffer or slice, overwrites an unaligned part of it, and reads both ways.
template <class Target>
void expect_round_trip(Rig& rig, const Target& target, VkBuffer buffer, uint64_t offset, uint64_t size) {
  Bytes expected = noise(size);
  rig.upload(expected, target, 0u);
  const Bytes patch = noise(size / 3, 2);
  rig.upload(patch, target, 7u);
  std::ranges::copy(patch, expected.begin() + 7);

  EXPECT_TRUE(same(rig.readback(size, target, 0u), expected));
  EXPECT_TRUE(same(rig.readback(size - 13, target, 13u), std::span(expected).subspan(13)));
  EXPECT_TRUE(same(rig.copy_out(buffer, offset, size), expected));
}
inline void expect_round_trip(Rig& rig, const vk::Buffer& buffer) {
  expect_round_trip(rig, buffer, buffer.buffer(), buffer.offset(), buffer.size());
}

}  // namespace pave::test::on_drivers
