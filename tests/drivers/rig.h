// What the tests on real drivers share. They are compiled once for each API, with its devices.h.

#pragma once

#include <algorithm>
#include <iostream>
#include <random>

#include "support/results.h"

#ifdef PAVE_TEST_D3D12
#include "drivers/direct3d/devices.h"
#else
#include "drivers/vulkan/devices.h"
#endif

namespace pave::test::on_drivers {

using Bytes = std::vector<std::byte>;
using Buffer = Harness::Buffer;
using Slice = Harness::Slice;
using Transfer = Harness::Transfer;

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
  Rig(const Harness& on, uint64_t staging_bytes) : device(on), frames(on), cmd(frames.begin()) {
    auto desc = device.allocator_desc();
    desc.limits.staging_bytes = staging_bytes;
    desc.reporter.report = [](void*, const Error& error) { ADD_FAILURE() << error.message(); };
    pave = Harness::Allocator::create(desc).value();
  }

  void end_frame() {
    frames.submit(tool::unwrap(pave.advance(frames.point())));
    cmd = frames.begin();
  }
  /// Ends the frame, and retires it.
  void drain() {
    const auto point = frames.point();
    end_frame();
    frames.wait(point);
    pave.submit_binds().value();
  }

  /// Takes as many frames as the ticket needs. An upload that fits takes none, so only its own barriers order
  /// it before what follows.
  template <class... Target>
  void upload(const Bytes& bytes, const Target&... target) {
    Transfer ticket = tool::unwrap(pave.upload(cmd, target..., bytes));
    while (!ticket.is_recorded()) resume(ticket);
  }
  template <class... Source>
  Bytes readback(uint64_t size, const Source&... source) {
    Bytes bytes(size, std::byte{0xEE});
    Transfer ticket = tool::unwrap(pave.readback(cmd, source..., bytes));
    EXPECT_FALSE(ticket.poll().value()) << "its frame has not been submitted";
    while (!ticket.poll().value()) resume(ticket);
    return bytes;
  }
  void resume(Transfer& ticket) {
    if (frames.point().value > 10'000) throw std::runtime_error("a transfer makes no progress");
    end_frame();
    tool::unwrap(ticket.resume(cmd));
  }

  /// What `record(buffer)` copies. It checks Pave's transfers from outside, as a round trip alone would hide
  /// a mistake that both directions make.
  template <class Record>
  Bytes copy_out(uint64_t size, Record record) {
    const Buffer host =
        pave.create_buffer(Harness::buffer_info(size, Harness::readable), {.intent = Intent::readback})
            .value();
    Harness::barrier(cmd);
    record(host.buffer());
    drain();
    Bytes bytes(size);
    EXPECT_OK(host.read(0, bytes));
    return bytes;
  }
  Bytes copy_out(Harness::Api::Buffer buffer, uint64_t offset, uint64_t size) {
    return copy_out(size, [&](auto host) { record_copy(cmd, host, buffer, offset, size); });
  }

  const Harness& device;
  Harness::Allocator pave;
  Harness::FrameLoop frames;
  Commands cmd;
};

class OnDrivers : public testing::TestWithParam<Setting> {
 protected:
  static void with_rig(const std::function<void(Rig&)>& body, Needs needs = Needs::anything) {
    const auto run = [&](const Harness& device) {
      Rig rig(device, GetParam().staging_bytes);
      body(rig);
    };
    on_each_device(needs, run, GetParam());
  }
};

/// Both APIs have this suite, and each instantiates it with its own settings.
class Buffers : public OnDrivers {};

/// Fills a buffer or slice, overwrites an unaligned part of it, and reads both ways.
template <class Target>
void expect_round_trip(Rig& rig, const Target& target, Harness::Api::Buffer buffer, uint64_t offset,
                       uint64_t size, Intent intent = Intent::device) {
  Bytes expected = noise(size);
  rig.upload(expected, target, 0u);
  const Bytes patch = noise(size / 3, 2);
  rig.upload(patch, target, 7u);
  std::ranges::copy(patch, expected.begin() + 7);

  EXPECT_TRUE(same(rig.readback(size, target, 0u), expected));
  EXPECT_TRUE(same(rig.readback(size - 13, target, 13u), std::span(expected).subspan(13)));
  if (can_be_copied(intent)) EXPECT_TRUE(same(rig.copy_out(buffer, offset, size), expected));
}
inline void expect_round_trip(Rig& rig, const Buffer& buffer) {
  expect_round_trip(rig, buffer, buffer.buffer(), buffer.offset(), buffer.size(), buffer.intent());
}

}  // namespace pave::test::on_drivers
