#pragma once

#include <pave/transient.h>

#include "algorithms/list.h"
#include "algorithms/pass_order.h"
#include "algorithms/vector.h"
#include "memory/heaps.h"

namespace pave::core {

/// Some pipeline stages and their accesses, in the back end's own bits.
struct Scope {
  uint32_t stages = 0;
  uint32_t access = 0;

  Scope& operator|=(const Scope& other) { return *this = {stages | other.stages, access | other.access}; }
};

inline constexpr uint32_t no_index = UINT32_MAX;

/// One resource of a set.
struct AliasMember {
  // From the caller. `passes.also` is valid only while it is being declared.
  Passes passes;
  Scope last_use;
  bool is_persistent = false;
  /// The words of the layout's key that say what it is, as opposed to how it is used. Its name is first.
  uint32_t identity_begin = 0, identity_end = 0;

  // From the back end.
  Object object;
  uint64_t address = 0;
  Requirements needs;
  bool is_optimal = false;
  bool must_be_alone = false;
  Intent intent = Intent::device;
  Particulars particulars;

  // From the layout.
  uint32_t block = no_index;
  uint64_t offset = 0;
  /// The bytes after its end that using it disturbs: the rest of a page of the buffer-image granularity.
  uint64_t padding = 0;
  /// The last uses of all that had its bytes before it, and whether any of those is on another queue.
  Scope previous_uses;
  bool follows_other_queue = false;
  /// Whether one of those that ends in this frame and on this queue may have made an access that `last_use`
  /// names.
  bool follows_access = false;
  bool spans_queues = false;
  /// The first that takes some of its bytes in the same frame and on the queue of its last pass.
  uint32_t successor = no_index;

  /// Its index in the layout before, while that still owns it.
  uint32_t kept_from = no_index;
  bool is_new = true;

  [[nodiscard]] ByteRange range() const { return {offset, needs.size}; }
};

struct AliasBlock {
  Requirements needs;
  Intent intent = Intent::device;
  /// The member that has it to itself, if it must.
  uint32_t sole_member = no_index;
  /// The one queue that uses it, if there is only one.
  uint32_t queue = no_index;
  /// The last uses of its members, and of those that it had in earlier layouts.
  Scope uses;
  Scope earlier_uses;

  Block memory;
  /// Its index in the layout before, while that still owns it.
  uint32_t kept_from = no_index;
};

/// Where the resources of one declaration lie, and which follows which. It calls no driver.
struct AliasLayout {
  explicit AliasLayout(const Host& host) : members(host), blocks(host), by_first_pass(host), key(host) {}

  /// Gives each member a block and an offset, and each block its needs. Members that one memory type can hold
  /// form a group, which is planned as one address range and then cut into blocks.
  [[nodiscard]] Result<> plan(const Host& host, const DeviceTraits& device, const MemoryTypes& types,
                              const PassOrder& order, const TransientSetDesc& desc, bool shares);
  /// The same with one block, for members that have their offsets.
  [[nodiscard]] Result<> merge(const DeviceTraits& device, const MemoryTypes& types);
  /// Works out each member's previous occupants, over the wrap from one frame to the next too.
  [[nodiscard]] Result<> trace(const Host& host, const PassOrder& order);

  /// Calls `visit(pass, indices)` for each pass in which members begin.
  template <class Visit>
  void for_each_pass(Visit visit) const {
    for (const uint32_t* first = by_first_pass.begin(); first != by_first_pass.end();) {
      const uint32_t pass = members[*first].passes.first;
      const uint32_t* last = first;
      while (last != by_first_pass.end() && members[*last].passes.first == pass) ++last;
      visit(pass, std::span(std::exchange(first, last), last));
    }
  }

  Vector<AliasMember> members;
  Vector<AliasBlock> blocks;
  /// Those that are not persistent.
  Vector<uint32_t> by_first_pass;
  /// The declaration, as words.
  Vector<uint64_t> key;

  /// For a list of those that are retiring.
  uint64_t frame = 0;
  Link<AliasLayout> link;
};

/// An optimal image that takes whole pages of the granularity keeps every neighbour off them.
[[nodiscard]] AliasNeeds padded_needs(const AliasMember& member, uint64_t granularity);

}  // namespace pave::core
