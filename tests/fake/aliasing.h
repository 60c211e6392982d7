// Which alias each byte of memory belongs to, and whether the next one to use it has waited. Where order.h
// knows only copies and compute shaders, this follows every stage and access through the barriers themselves.

#pragma once

#include "fake/gpu.h"

namespace pave::fake {

/// Checks an access to `range` of the memory against those before it, and records it. It comes after `clock`
/// and after the barriers that the queue has passed, of which a layout transition's own is the last.
void touch(Gpu& gpu, const Queue& queue, const Clock& clock, Memory& memory, Range range, const Touch& now);

}  // namespace pave::fake
