// Runs commands: moves tags and bytes through the bindings of the moment, and checks each access against
// those before it.

#include "fake/aliasing.h"
#include "fake/contents.h"
#include "fake/images.h"
#include "fake/queues.h"

namespace pave::fake {
namespace {

/// Executes one command, as one event.
class Executor {
 public:
  Executor(Gpu& gpu, const Batch& batch)
      : gpu_(gpu),
        queue_(static_cast<Queue&>(*batch.queue)),
        clock_(batch.clock),
        stamp_(gpu.executed.advance(queue_.lane)) {}

  void operator()(const Write& command) {
    write(command.slice, command.stage, command.tag);
    if (has_bytes())
      store(queue_, {stamp_, command.stage, true}, command.slice,
            repeat(static_cast<uint32_t>(command.tag), command.slice.range.size()));
  }

  void operator()(const Expect& command) {
    // The host can write zeros, but no other tag.
    if (has_bytes() && command.tag == 0)
      return (*this)(ExpectBytes{command.slice, repeat(0, command.slice.range.size())});
    read(command.slice, shader, [&](Range range, const Tag& tag) {
      gpu_.expect_tag(*command.slice.resource, range, tag, command.tag);
    });
  }

  void operator()(const ExpectBytes& command) {
    const Slice& slice = command.slice;
    read(slice, shader, [](Range, const Tag&) {});
    gpu_.expect_bytes(*slice.resource, slice.range.begin, load(slice), command.bytes);
  }

  void operator()(const ExpectLayout& command) {
    if (!command.image->alive) return;
    const VkImageLayout layout = command.image->state(command.subresource).layout;
    gpu_.require(layout == command.layout, "layout",
                 "mip {} of layer {} of {} is in layout {}, but a command names {}", command.subresource.mip,
                 command.subresource.layer, *command.image, int{layout}, int{command.layout});
  }

  void operator()(const Stray& command) {
    if (!is_usable(*command.slice.resource) || !command.writes) return;
    command.slice.resource->bindings.visit(command.slice.range, [&](Range range, const Binding& binding) {
      if (!binding.memory || !binding.memory->alive) return;
      binding.memory->forget_tags(range.shifted(binding.shift));
      if (!has_bytes()) show_to_host(*binding.memory, range.shifted(binding.shift), std::nullopt);
    });
    if (has_bytes()) discard(queue_, {stamp_, shader, true}, command.slice);
  }

  void operator()(const Use& command) {
    const Slice& slice = command.slice;
    check_stages(command.stages);
    const Touch now{
        slice.resource, slice.subresource, stamp_, named_stages(command.stages), command.access, true};
    translate(slice, [&](Memory& memory, Range range, uint64_t shift) {
      track(memory, range, now);
      if (now.writes()) return memory.cells.assign(range, {command.tag});
      memory.cells.visit(range, [&](Range part, const Cell& cell) {
        gpu_.expect_tag(*now.resource, part.shifted(0 - shift), cell.tag, command.tag);
      });
    });
  }

  /// All reads come first, so that a write to any byte of any source meets them.
  void operator()(const Copy& command) {
    std::vector<std::pair<Slice, Tag>> runs;
    for (const Copy::Region& region : command.regions)
      read(region.from, transfer, [&](Range range, const Tag& tag) {
        runs.emplace_back(region.to, tag).first.range =
            range.shifted(region.to.range.begin - region.from.range.begin);
      });
    for (const auto& [slice, tag] : runs) write(slice, transfer, tag);
    if (!has_bytes()) return;
    for (const Copy::Region& region : command.regions)
      store(queue_, {stamp_, transfer, true}, region.to, load(region.from));
  }

  void operator()(const PipelineBarrier& command) {
    const Barrier& global = command.global;
    check_stages(global.src_stages | global.dst_stages);
    if (gpu_.options.allow_aliasing) queue_.passed.emplace(stamp_.tick, command);
    for (const ImageBarrier& barrier : command.images)
      if (barrier.image->alive) pass(barrier, global);
    queue_.barriers.add(global, stamp_.tick);
    if ((global.dst_stages & VK_PIPELINE_STAGE_HOST_BIT) &&
        (global.dst_access & (VK_ACCESS_HOST_READ_BIT | VK_ACCESS_MEMORY_READ_BIT)))
      send_to_host(gpu_, queue_, stamp_, clock_);
  }

 private:
  [[nodiscard]] bool has_bytes() const { return gpu_.options.real_bytes; }
  /// Whether the slice's tags stand in for its bytes in a mapping.
  [[nodiscard]] bool is_mirrored(const Slice& slice) const {
    return !has_bytes() && !slice.resource->is_optimal;
  }

  void check_stages(VkPipelineStageFlags stages) {
    gpu_.require(suits_queue(stages, queue_.flags), "usage",
                 "a queue with the flags {} lacks some of stages {}", queue_.flags, stages);
  }

  void track(Memory& memory, Range range, const Touch& now) {
    if (gpu_.options.allow_aliasing) touch(gpu_, queue_, clock_, memory, range, now);
  }

  static Touch touch_of(const Slice& slice, const Access& access) {
    Touch now{slice.resource, slice.subresource, access.stamp};
    if (access.stage == transfer) {
      now.stages = VK_PIPELINE_STAGE_TRANSFER_BIT;
      now.access = access.writes ? VK_ACCESS_TRANSFER_WRITE_BIT : VK_ACCESS_TRANSFER_READ_BIT;
    } else {
      now.stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
      now.access = access.writes ? VK_ACCESS_SHADER_WRITE_BIT : VK_ACCESS_SHADER_READ_BIT;
    }
    return now;
  }

  /// The use of a destroyed resource has been reported already.
  bool is_usable(const Resource& resource) {
    if (!resource.alive) return false;
    if (!resource.is_sparse || resource.is_partly_backed) return true;
    bool backed = true;
    resource.bindings.visit({0, resource.size},
                            [&](Range, const Binding& binding) { backed = backed && binding.memory; });
    return gpu_.require(backed, "S1", "{} has no sparse residency, so all of it must be bound before any use",
                        resource);
  }

  /// The barriers that hold for a slice. An image memory barrier holds only for what it names.
  Barriers& barriers_for(const Slice& slice) {
    if (!slice.resource->is_image) return queue_.barriers;
    Barriers& barriers = static_cast<Image&>(*slice.resource).state(slice.subresource).barriers[queue_.lane];
    barriers.add(queue_.barriers);
    return barriers;
  }

  /// A change of layout is a write, which keeps the contents unless it starts from the undefined one.
  void pass(const ImageBarrier& barrier, Barrier scope) {
    Image& image = *barrier.image;
    const Slice slice = slice_of(image, barrier.subresource, image.format.aspects());
    const bool discards = barrier.old_layout == VK_IMAGE_LAYOUT_UNDEFINED;
    if (!discards) (*this)(ExpectLayout{&image, barrier.subresource, barrier.old_layout});
    scope.src_access |= barrier.src_access;
    scope.dst_access |= barrier.dst_access;
    barriers_for(slice).add(scope, stamp_.tick);
    if (barrier.old_layout == barrier.new_layout) return;

    const Access access{stamp_, transition, true};
    image.state(barrier.subresource).layout = barrier.new_layout;
    translate(slice, [&](Memory& memory, Range range, uint64_t shift) {
      track(memory, range,
            {.resource = &image, .subresource = barrier.subresource, .stamp = stamp_, .discards = discards});
      memory.cells.update(range, [&](Range part, Cell& cell) {
        if (cell.write.stamp != stamp_) check_write(cell, access, slice, part.begin - shift);
        cell = {cell.tag, access};
      });
      if (discards) memory.cells.assign(range, {std::nullopt, access});
    });
    if (discards && has_bytes()) discard(queue_, access, slice);
  }

  /// Calls `function(memory, range in that memory, shift from the resource)` for each part of the slice.
  void translate(const Slice& slice, auto&& function) {
    Resource& resource = *slice.resource;
    if (!is_usable(resource)) return;
    if (resource.is_sparse) {
      const uint64_t page = resource.requirements.alignment;
      resource.bindings.update({slice.range.begin / page * page, round_up(slice.range.end, page)},
                               [&](Range, Binding& binding) { binding.uses.add(stamp_); });
    }
    resource.bindings.visit(slice.range, [&](Range range, const Binding& binding) {
      if (gpu_.require(binding.memory, "O1", "a command uses {} at {}, where nothing is bound", resource,
                       range.begin) &&
          gpu_.require(clock_.covers(binding.changed), "O1",
                       "a command uses {} at {} without waiting for its bind", resource, range.begin) &&
          gpu_.require(binding.memory->alive, "O7", "a command uses {} after {} behind it was freed",
                       resource, *binding.memory))
        function(*binding.memory, range.shifted(binding.shift), binding.shift);
    });
  }

  /// Calls `function(range in the resource, tag)` for each run of the slice.
  void read(const Slice& slice, Stage stage, auto&& function) {
    const Access access{stamp_, stage, false};
    translate(slice, [&](Memory& memory, Range range, uint64_t shift) {
      const auto check = [&](const Access& earlier, uint64_t at) {
        check_order(earlier, access, slice, at - shift);
      };
      track(memory, range, touch_of(slice, access));
      memory.read_tags(range, access, check, [&](Range part, const Tag& tag) {
        function(part.shifted(0 - shift),
                 is_mirrored(slice) && host_zeroed(memory, part, tag) ? Tag(0) : tag);
      });
    });
  }

  void write(const Slice& slice, Stage stage, const Tag& tag) {
    const Access access{stamp_, stage, true};
    translate(slice, [&](Memory& memory, Range range, uint64_t shift) {
      track(memory, range, touch_of(slice, access));
      memory.write_tag(range, access, tag, [&](const Access& earlier, uint64_t at) {
        check_order(earlier, access, slice, at - shift);
      });
      if (is_mirrored(slice)) show_to_host(memory, range, tag);
    });
  }

  void check_write(const Cell& cell, const Access& access, const Slice& slice, uint64_t offset) {
    check_order(cell.write, access, slice, offset);
    for (const Access& earlier : cell.reads) check_order(earlier, access, slice, offset);
  }

  /// For two accesses to the same memory, of which at least one writes.
  void check_order(const Access& earlier, const Access& access, const Slice& slice, uint64_t offset) {
    if (clock_.covers(earlier.stamp)) return;
    const Resource& resource = *slice.resource;
    if (earlier.stamp == stamp_)
      gpu_.report("M2", "the regions of a copy overlap in memory, in {} at {}", {resource, offset});
    else if (earlier.stamp.lane != stamp_.lane)
      gpu_.report("race",
                  "two queues use the memory of {} at {}, one writes, and neither waits for the other",
                  {resource, offset});
    else if (earlier.stage != shader || access.stage != shader)
      gpu_.require(barriers_for(slice).separate(earlier, access), "barrier",
                   "a {} of {} at {} follows a {} with no barrier that covers both", describe(access),
                   resource, offset, describe(earlier));
  }

  static std::string_view describe(const Access& access) {
    if (access.stage == transition) return "layout transition";
    if (access.stage == transfer) return access.writes ? "transfer write" : "transfer read";
    return access.writes ? "shader write" : "shader read";
  }

  Gpu& gpu_;
  Queue& queue_;
  const Clock& clock_;
  Stamp stamp_;
};

}  // namespace

Stamp execute_commands(Gpu& gpu, Batch& batch, const std::vector<Command>& commands) {
  WorkQueue& queue = *batch.queue;
  batch.clock.add(queue.awaited);
  queue.awaited = batch.clock;
  for (const Command& command : commands) std::visit(Executor(gpu, batch), command);
  return gpu.executed.advance(queue.lane);
}

}  // namespace pave::fake
