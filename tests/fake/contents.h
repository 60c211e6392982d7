// The bytes in memory, and who sees them when.
//
// Without real bytes the device works on tags, and the one thing that it can learn from the host's bytes is
// that they are zero. With them, a write by the device goes to its own copy and stays unseen until a barrier
// has sent it and the host has waited for that barrier. Then it shows: at once in coherent memory, else by an
// invalidate.

#pragma once

#include <span>

#include "fake/gpu.h"

namespace pave::fake {

/// Gives the memory its host's copy, if it has none yet. False if the host has no room.
bool make_host_bytes(Memory& memory);

// Without real bytes.

/// Whether the host has zeroed this range since the device wrote `tag` there.
bool host_zeroed(const Memory& memory, Range range, const Tag& tag);

/// Makes a write by the device show in the host's bytes.
void show_to_host(Memory& memory, Range range, const Tag& tag);

// With real bytes. None of these checks anything.

/// What the device reads there now: garbage where nothing is bound.
std::vector<std::byte> load(const Slice& slice);
void store(Queue& queue, const Access& access, const Slice& slice, std::span<const std::byte> bytes);
/// Stores garbage.
void discard(Queue& queue, const Access& access, const Slice& slice);

/// For non-coherent memory.
void flush(Memory& memory, Range range);
void invalidate(Memory& memory, Range range);

/// Sends the writes that `queue`'s barriers, up to the one at `stamp` that comes after `clock`, show to host
/// reads.
void send_to_host(Gpu& gpu, Queue& queue, Stamp stamp, const Clock& clock);
/// Reveals what was sent by the barriers that the host has seen finish.
void deliver_to_host(Gpu& gpu);
/// Lets the host see the device's writes to this range.
void reveal(Memory& memory, Range range);

}  // namespace pave::fake
