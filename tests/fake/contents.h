// The real bytes of resources, through their bindings. A write by the device stays unseen until a barrier has
// sent it and the host has waited for that barrier. None of these functions checks anything.

#pragma once

#include <span>

#include "fake/gpu.h"

namespace pave::fake {

/// What the device reads there now: garbage where nothing is bound.
std::vector<std::byte> load(const Slice& slice);
void store(Queue& queue, const Access& access, const Slice& slice, std::span<const std::byte> bytes);
/// Stores garbage.
void discard(Queue& queue, const Access& access, const Slice& slice);

/// Sends the writes that `queue`'s barriers, up to the one at `stamp` that comes after `clock`, show to host
/// reads.
void send_to_host(Gpu& gpu, Queue& queue, Stamp stamp, const Clock& clock);

}  // namespace pave::fake
