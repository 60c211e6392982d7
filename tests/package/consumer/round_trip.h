#pragma once

// The checks of the outside programs, on either API. A `Device` has `begin()`, which returns an open command
// list, and `submit_and_wait()`.

#include <pave/allocator.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <span>
#include <vector>

using namespace pave::literals;

inline void expect(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", claim);
  std::exit(1);
}

/// The tests take this exit code for a machine with nothing to run on.
[[noreturn]] inline void skip(const char* why) {
  std::puts(why);
  std::exit(77);
}

inline constexpr uint64_t span_bytes = 256_KiB;

/// Has the device write different words at each end of `target`, and then read them back.
template <class Allocator, class Device, class Target>
void check_both_ends(Allocator& gpu, Device& device, const Target& target, uint64_t size) {
  const uint64_t offsets[] = {0, size - span_bytes};
  std::vector<uint32_t> written[2];
  for (uint32_t end = 0; end < 2; ++end) {
    written[end].resize(span_bytes / sizeof(uint32_t));
    std::iota(written[end].begin(), written[end].end(), (end + 1) << 24);
    auto upload =
        gpu.upload(device.begin(), target, offsets[end], std::as_bytes(std::span(written[end]))).value();
    device.submit_and_wait();
    upload.complete_now().value();
  }
  for (uint32_t end = 0; end < 2; ++end) {
    std::vector<uint32_t> read(written[end].size());
    auto readback =
        gpu.readback(device.begin(), target, offsets[end], std::as_writable_bytes(std::span(read))).value();
    device.submit_and_wait();
    readback.complete_now().value();
    expect(readback.poll().value() && read == written[end], "each end keeps what was written to it");
  }
}

template <class Allocator, class Device, class Usage>
void check_sparse_buffer(Allocator& gpu, Device& device, Usage usage) {
  const uint64_t held_before = gpu.statistics().held_bytes;
  auto sparse = gpu.create_sparse_buffer({.size = 1_GiB, .usage = usage, .safe_stray_access = false}).value();
  sparse.commit(0, span_bytes).value();
  sparse.commit(1_GiB - span_bytes, span_bytes).value();
  gpu.wait_for_binds().value();
  const uint64_t held = gpu.statistics().held_bytes - held_before;
  expect(held >= 2 * span_bytes && held <= 64_MiB, "only the ends of the gigabyte are paid for");
  expect(sparse.is_committed(0, span_bytes) && !sparse.is_committed(512_MiB, 1),
         "only the ends are committed");
  check_both_ends(gpu, device, sparse, 1_GiB);
  std::puts("a sparse buffer was committed and checked");
}
