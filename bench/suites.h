#pragma once

#include <cstdint>

#include "report.h"

namespace pave::bench {

struct Options {
  uint64_t seed = 1;
};

/// `RangeAllocator` against VMA's virtual block.
void run_ranges(const Options& options, Report& report);
/// The streaming scene, and sparse buffers against plain ones and raw Vulkan.
void run_scene(const Options& options, Report& report);

/// Memory, buffers and slices against VMA's allocator.
void run_memory(const Options& options, Report& report);
/// Defragmentation against VMA's, and the cost of statistics.
void run_defragment(const Options& options, Report& report);
/// A ring against a bump pointer.
void run_ring(const Options& options, Report& report);
/// Uploads and readbacks against hand-written copies, and shader reads of each memory type.
void run_transfers(const Options& options, Report& report);

/// The alias planner against greedy by size.
void run_planner(const Options& options, Report& report);

/// A growable array against a buffer that doubles.
void run_array(const Options& options, Report& report);
/// One-pass binning against count, scan and scatter.
void run_binning(const Options& options, Report& report);
/// The streamer's memory and host time on a fly-through.
void run_streaming(const Options& options, Report& report);

}  // namespace pave::bench
