#include "fake/common/storage.h"

#include <cstring>
#include <new>
#include <random>

namespace pave::fake {
namespace {

/// So much of the start of a mapping is kept non-zero until someone zeroes it. The rest is never written, and
/// so costs nothing; there a tag from the device always wins, and an untouched byte may pass for a zero.
constexpr uint64_t watched_bytes = uint64_t{1} << 20;

// The host writes coherent memory without any call, so an unseen write there leaves noise in the host's copy:
// where the noise is gone, the host has written since. Old bytes would not do, as it may well write those
// again. This errs only where the host overwrites part of an unseen write, and leaves less than `least_noise`
// of it or ends on a byte that equals the noise.
constexpr uint64_t least_noise = 4;
constexpr uint64_t noise_period = 4096;

/// Calls `function(noise, part)` for consecutive parts of the range.
void visit_noise(Range range, auto&& function) {
  static const std::vector<std::byte> noise = [] {
    std::minstd_rand random;
    std::vector<std::byte> bytes(noise_period);
    for (std::byte& byte : bytes)
      byte = static_cast<std::byte>(0x81 + random() % 0x7E);  // Not text, 0 or -1.
    return bytes;
  }();
  while (range.size() > 0) {
    const uint64_t end = std::min(range.end, round_up(range.begin + 1, noise_period));
    function(&noise[range.begin % noise_period], Range{range.begin, end});
    range.begin = end;
  }
}

/// Calls `function(part)` for the parts of an unseen write to coherent memory that the host has left alone.
void visit_untouched(const Storage& memory, Range range, auto&& function) {
  const std::byte* host = memory.host_bytes();
  uint64_t begin = range.begin;
  visit_noise(range, [&](const std::byte* noise, Range part) {
    if (std::memcmp(host + part.begin, noise, part.size()) == 0) return;
    for (uint64_t at = part.begin; at < part.end; ++at) {
      if (host[at] == noise[at - part.begin]) continue;
      if (at - begin >= least_noise) function(Range{begin, at});
      begin = at + 1;
    }
  });
  if (begin == range.begin || range.end - begin >= least_noise) function(Range{begin, range.end});
}

std::span<std::byte> host_span(const Storage& memory, Range range) {
  return {memory.host_bytes() + range.begin, range.size()};
}

/// Whether the device reads the host's copy.
bool is_shared(const Storage& memory) { return memory.coherent && memory.host_lines; }

}  // namespace

bool make_host_bytes(Storage& memory) {
  if (memory.host_lines) return true;
  constexpr size_t line = sizeof(Storage::Line);
  memory.host_lines.reset(new (std::nothrow) Storage::Line[round_up(memory.size, line) / line]);
  show_to_host(memory, {0, memory.size}, std::nullopt);
  return memory.host_lines != nullptr;
}

bool host_zeroed(const Storage& memory, Range range, const Tag& tag) {
  if (!memory.host_lines || (tag ? range.end : range.size()) > watched_bytes) return false;
  const std::byte* bytes = memory.host_bytes() + range.begin;
  return bytes[0] == std::byte{0} && std::memcmp(bytes, bytes + 1, range.size() - 1) == 0;
}

void show_to_host(Storage& memory, Range range, const Tag& tag) {
  if (memory.host_lines && range.begin < watched_bytes)
    std::memset(memory.host_bytes() + range.begin, tag == 0U ? 0 : static_cast<int>(garbage),
                std::min(range.end, watched_bytes) - range.begin);
}

void load(const Storage& memory, Range range, std::span<std::byte> out) {
  if (!is_shared(memory)) return memory.device_bytes.read(range.begin, out);
  std::memcpy(out.data(), memory.host_bytes() + range.begin, out.size());
  memory.unseen.visit(range, [&](Range written, Stamp stamp) {
    if (stamp == Stamp{}) return;
    visit_untouched(memory, written, [&](Range part) {
      memory.device_bytes.read(part.begin, out.subspan(part.begin - range.begin, part.size()));
    });
  });
}

bool hide(Storage& memory, Range range, Stamp stamp) {
  if (!memory.host_visible || !make_host_bytes(memory)) return false;
  memory.unseen.assign(range, stamp);
  if (memory.coherent)
    visit_noise(range, [&](const std::byte* noise, Range part) {
      std::memcpy(memory.host_bytes() + part.begin, noise, part.size());
    });
  return true;
}

void reveal(Storage& memory, Range range) {
  if (is_shared(memory))
    memory.unseen.visit(range, [&](Range written, Stamp stamp) {
      if (stamp == Stamp{}) return;
      visit_untouched(memory, written,
                      [&](Range part) { memory.device_bytes.read(part.begin, host_span(memory, part)); });
    });
  memory.unseen.assign(range, {});
}

void deliver(const UnseenWrite& write) {
  std::vector<Range> parts;
  write.memory->unseen.visit(write.range, [&](Range part, Stamp stamp) {
    if (stamp == write.stamp) parts.push_back(part);
  });
  for (const Range part : parts) reveal(*write.memory, part);
}

void flush(Storage& memory, Range range) {
  memory.device_bytes.write(range.begin, host_span(memory, range));
  memory.unseen.assign(range, {});
}

void invalidate(Storage& memory, Range range) {
  memory.unseen.visit(range, [&](Range part, Stamp stamp) {
    if (stamp == Stamp{}) memory.device_bytes.read(part.begin, host_span(memory, part));
  });
}

}  // namespace pave::fake
