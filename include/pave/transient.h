#pragma once

#include <pave/owner.h>
#include <pave/planner.h>
#include <pave/result.h>
#include <pave/units.h>

#include <span>

namespace pave {

namespace core {
class AliasSet;
}

/// The passes that use a resource. Passes are numbered in the order in which each queue runs them.
struct Passes {
  uint32_t first = 0;
  /// The last that uses it, so `first` again for a resource of one pass.
  uint32_t last = 0;
  /// Only for one that several queues use: its last pass on each queue other than that of `last`.
  std::span<const uint32_t> also = {};
};

/// Says that `pass` and all that follows it on its queue start only once `after`, and all before it on its
/// own queue, have finished: a semaphore or fence of yours, with no narrower stage mask.
struct PassWait {
  uint32_t pass = 0;
  uint32_t after = 0;
  /// Whether `after` is the pass of the frame before.
  bool in_previous_frame = false;
};

struct TransientOptions {
  static constexpr uint32_t max_queues = 32;

  /// The queue of each pass, by a number that stays the same from one declaration to the next. If it is
  /// empty, all run on queue 0. Two resources share memory only if queue order and `waits` put every use of
  /// one before every use of the other, both within a frame and from one frame to the next.
  std::span<const uint32_t> queues = {};
  std::span<const PassWait> waits = {};
  /// Turn it off to see whether a fault comes from aliasing. Each resource is still activated, after only
  /// itself.
  bool sharing = true;
};

struct TransientSetDesc {
  /// A set that needs more is split over several blocks. A resource that is larger still gets one.
  uint64_t max_block_size = 1_GiB;
  /// What a changed declaration may spend on the plan of each block.
  PlanEffort effort = {};
  /// These two are as in `MemoryDesc`.
  bool no_spill = false;
  bool within_budget = false;
};

struct AliasNeeds {
  uint64_t size = 0;
  uint64_t alignment = 1;
};

/// As in `MemoryDesc`.
struct AliasesDesc {
  bool no_spill = false;
  bool within_budget = false;
};

/// `live_bytes` are what the resources take, sharing as they do. `free_bytes` are the room to spare in reused
/// blocks.
struct AliasStatistics : Statistics {
  uint64_t unshared_bytes = 0;  ///< What the resources would take side by side.
  uint32_t block_count = 0;     ///< Without those that are retiring.
};

/// Where a resource lies: in which of its owner's blocks, and which bytes of it.
struct AliasPlace {
  uint32_t block = 0;
  ByteRange range;
};

/// Native buffers and images that share blocks of device memory, owned together. A resource is named by its
/// index in the list that it was given in. Each query gives null or 0 for an index past the end, or of the
/// other kind. Each API names it `Aliases`.
template <class Api>
class BasicAliases : public core::Owner {
 public:
  BasicAliases() = default;
  explicit BasicAliases(core::AliasSet* set);

  [[nodiscard]] size_t size() const;
  [[nodiscard]] typename Api::Image image(size_t index) const;
  [[nodiscard]] typename Api::Buffer buffer(size_t index) const;
  /// A buffer's GPU address, where its usage gives it one.
  [[nodiscard]] uint64_t address(size_t index) const;
  [[nodiscard]] AliasPlace place(size_t index) const;
  [[nodiscard]] AliasStatistics statistics() const;

 protected:
  [[nodiscard]] core::AliasSet* get() const;
};

/// The render targets and scratch buffers of a frame, placed in as little memory as their lifetimes allow,
/// and the barriers that hand that memory from one to the next. Each API names it `TransientSet`.
///
/// `declare` may not run beside any other call on the same set. The rest may be called from any thread.
template <class Api>
class BasicTransientSet : public BasicAliases<Api> {
 public:
  static constexpr size_t max_resources = 4096;

  using BasicAliases<Api>::BasicAliases;

  /// Says what this frame and the next ones use. If that is what it was told last, it only compares the two,
  /// and returns false. Otherwise it returns true: the resources are new, so make their views again. The old
  /// ones retire with the current frame, and their memory is reused where it fits, so call this before you
  /// record any use of the set in that frame. After a failure the set is as it was.
  [[nodiscard]] Result<bool> declare(std::span<const typename Api::Transient> resources,
                                     const TransientOptions& options = {});

  /// Records what activates the resources whose first pass this is, if there are any. Call it at the start of
  /// every pass, every frame, outside a render pass, and use each resource as it was declared. Their contents
  /// are then undefined.
  [[nodiscard]] Result<> activate(typename Api::CommandList commands, uint32_t pass) const;
  /// The same as data, to merge with barriers of your own. It lasts until a `declare` returns true.
  [[nodiscard]] typename Api::Activation activation(uint32_t pass) const;

  /// Whether the last `declare` created this resource. A persistent one has otherwise kept its contents.
  [[nodiscard]] bool is_new(size_t index) const;
};

}  // namespace pave
