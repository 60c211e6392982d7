// Runs commands: moves tags through the bindings of the moment, and checks each access against those before
// it.

#include <algorithm>

#include "fake/memory.h"
#include "fake/queues.h"

namespace pave::fake {
namespace {

/// Executes one command, as one event.
class Executor {
 public:
  Executor(Gpu& gpu, const Batch& batch)
      : gpu_(gpu), queue_(*batch.queue), clock_(batch.clock), stamp_(gpu.executed.advance(queue_.lane)) {}

  void operator()(const Write& command) { write(command.slice, command.stage, command.tag); }

  void operator()(const Expect& command) {
    const Buffer& buffer = *command.slice.buffer;
    read(command.slice, shader, [&](Range range, const Tag& tag) {
      if (!tag)
        gpu_.report("O12", "{} bytes at {} of {} are undefined, where tag {} is expected",
                    {range.size(), range.begin, buffer, command.tag});
      else if (*tag != command.tag)
        gpu_.report("contents", "{} bytes at {} of {} hold tag {}, where tag {} is expected",
                    {range.size(), range.begin, buffer, *tag, command.tag});
    });
  }

  void operator()(const Stray& command) {
    if (!is_usable(*command.slice.buffer) || !command.writes) return;
    command.slice.buffer->bindings.visit(command.slice.range, [](Range range, const Binding& binding) {
      if (!binding.memory || !binding.memory->alive) return;
      binding.memory->cells.update(range.shifted(binding.shift), [](Range, Cell& cell) { cell.tag.reset(); });
      show_to_host(*binding.memory, range.shifted(binding.shift), std::nullopt);
    });
  }

  /// All reads come first, so that a write to any byte of any source meets them.
  void operator()(const Copy& command) {
    std::vector<std::pair<Slice, Tag>> runs;
    for (const Copy::Region& region : command.regions)
      read(region.from, transfer, [&](Range range, const Tag& tag) {
        runs.emplace_back(
            Slice{region.to.buffer, range.shifted(region.to.range.begin - region.from.range.begin)}, tag);
      });
    for (const auto& [slice, tag] : runs) write(slice, transfer, tag);
  }

  void operator()(const Barrier& barrier) { queue_.barriers.add(barrier, stamp_.tick); }

 private:
  /// The use of a destroyed buffer has been reported already.
  bool is_usable(const Buffer& buffer) {
    if (!buffer.alive) return false;
    if (!buffer.is_sparse() || (buffer.flags & VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT)) return true;
    bool backed = true;
    buffer.bindings.visit({0, buffer.size},
                          [&](Range, const Binding& binding) { backed = backed && binding.memory; });
    return gpu_.require(backed, "S1", "{} has no sparse residency, so all of it must be bound before any use",
                        buffer);
  }

  /// Calls `function(memory, range in that memory, shift from the buffer)` for each part of the slice.
  void translate(const Slice& slice, auto&& function) {
    Buffer& buffer = *slice.buffer;
    if (!is_usable(buffer)) return;
    if (buffer.is_sparse()) {
      const uint64_t page = buffer.requirements.alignment;
      buffer.bindings.update({slice.range.begin / page * page, round_up(slice.range.end, page)},
                             [&](Range, Binding& binding) { binding.uses.add(stamp_); });
    }
    buffer.bindings.visit(slice.range, [&](Range range, const Binding& binding) {
      if (gpu_.require(binding.memory, "O1", "a command uses {} at {}, where nothing is bound", buffer,
                       range.begin) &&
          gpu_.require(clock_.covers(binding.changed), "O1",
                       "a command uses {} at {} without waiting for its bind", buffer, range.begin) &&
          gpu_.require(binding.memory->alive, "O7", "a command uses {} after {} behind it was freed", buffer,
                       *binding.memory))
        function(*binding.memory, range.shifted(binding.shift), binding.shift);
    });
  }

  /// Calls `function(range in the buffer, tag)` for each run of the slice.
  void read(const Slice& slice, Stage stage, auto&& function) {
    const Access access{stamp_, stage, false};
    translate(slice, [&](Memory& memory, Range range, uint64_t shift) {
      memory.cells.update(range, [&](Range part, Cell& cell) {
        check_order(cell.write, access, *slice.buffer, part.begin - shift);
        std::erase_if(cell.reads,
                      [&](const Access& old) { return old.stamp.lane == stamp_.lane && old.stage == stage; });
        cell.reads.push_back(access);
        function(part.shifted(0 - shift), host_zeroed(memory, part, cell.tag) ? Tag(0) : cell.tag);
      });
    });
  }

  void write(const Slice& slice, Stage stage, const Tag& tag) {
    const Access access{stamp_, stage, true};
    translate(slice, [&](Memory& memory, Range range, uint64_t shift) {
      memory.cells.visit(range, [&](Range part, const Cell& cell) {
        check_order(cell.write, access, *slice.buffer, part.begin - shift);
        for (const Access& earlier : cell.reads)
          check_order(earlier, access, *slice.buffer, part.begin - shift);
      });
      memory.cells.assign(range, {tag, access});
      show_to_host(memory, range, tag);
    });
  }

  /// For two accesses to the same memory, of which at least one writes.
  void check_order(const Access& earlier, const Access& access, const Buffer& buffer, uint64_t offset) {
    if (clock_.covers(earlier.stamp)) return;
    if (earlier.stamp == stamp_)
      gpu_.report("M2", "the regions of a copy overlap in memory, in {} at {}", {buffer, offset});
    else if (earlier.stamp.lane != stamp_.lane)
      gpu_.report("race",
                  "two queues use the memory of {} at {}, one writes, and neither waits for the other",
                  {buffer, offset});
    else if (earlier.stage == transfer || access.stage == transfer)
      gpu_.require(queue_.barriers.separate(earlier, access), "barrier",
                   "a {} of {} at {} follows a {} with no barrier that covers both", describe(access), buffer,
                   offset, describe(earlier));
  }

  static std::string_view describe(const Access& access) {
    if (access.stage == transfer) return access.writes ? "transfer write" : "transfer read";
    return access.writes ? "shader write" : "shader read";
  }

  Gpu& gpu_;
  Queue& queue_;
  const Clock& clock_;
  Stamp stamp_;
};

}  // namespace

Stamp execute_commands(Gpu& gpu, Batch& batch) {
  Queue& queue = *batch.queue;
  batch.clock.add(queue.awaited);
  queue.awaited = batch.clock;
  for (const Command& command : batch.commands) std::visit(Executor(gpu, batch), command);
  return gpu.executed.advance(queue.lane);
}

}  // namespace pave::fake
