#pragma once

#include <list>
#include <string_view>

#include "soak/world.h"

namespace pave::test::soak {

struct Score {
  uint64_t tried = 0;
  uint64_t succeeded = 0;
};
using Scores = std::map<std::string_view, Score>;

/// One thread's part of the mix. Left to itself it is a loader, whose every list is under a recording.
class Worker {
 public:
  Worker(World& world, uint32_t index, uint64_t seed);
  virtual ~Worker();

  /// Records and submits one list. The slots tend to be `fullness` percent full.
  void play_frame(uint32_t fullness);
  /// The same with no new work, so that what is under way can finish.
  void rest_frame();

  [[nodiscard]] uint64_t operations() const { return operations_; }
  [[nodiscard]] const Scores& scores() const { return scores_; }
  [[nodiscard]] bool has_checks() const { return !checks_.empty() || bulk_.buffer; }

  // What the parts of the mix are written with.

  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] Dice& dice() { return dice_; }
  [[nodiscard]] Commands commands() const { return commands_; }
  /// The number of the list that it is recording.
  [[nodiscard]] uint64_t list() const { return lane_->point().value; }
  [[nodiscard]] bool has_completed(uint64_t list) const { return world_.completed[index_] >= list; }

  /// Keeps the score, and fails the test for an error that nothing explains.
  template <class T>
  bool ok(const Result<T>& result, std::string_view what) {
    return score(result ? nullptr : &result.error(), what);
  }
  /// Reads bytes back, and compares them in a later frame.
  template <class... Source>
  void verify(std::string_view what, Bytes expected, const Source&... source) {
    Check& check = checks_.emplace_back(what, expected);
    auto ticket = pave_.readback(commands_, source..., check.found);
    if (ok(ticket, "readback"))
      check.ticket = std::move(*ticket);
    else
      checks_.pop_back();
  }
  /// Uploads noise, and returns it, or nothing if that fails.
  template <class... Target>
  Bytes scribble(uint64_t size, const Target&... target) {
    const Bytes bytes = noise_of(dice_.below(1_MiB), size);
    return ok(pave_.upload(commands_, target..., bytes), "upload") ? bytes : Bytes();
  }
  template <class Target>
  void round_trip(std::string_view what, const Target& target, uint64_t size) {
    const Bytes bytes = scribble(std::min(size, max_contents), target, 0u);
    if (!bytes.empty()) verify(what, bytes, target, 0u);
  }

 protected:
  /// What it does in each frame that is not a rest, ahead of the operations that all have.
  virtual void open_frame() {}

  World& world_;
  api::Allocator& pave_;
  Dice dice_;
  Commands commands_ = {};
  uint64_t operations_ = 0;

 private:
  struct Check {
    Check(std::string_view name, Bytes bytes)
        : what(name), expected(bytes.begin(), bytes.end()), found(bytes.size()) {}

    std::string_view what;
    std::vector<std::byte> expected;
    std::vector<std::byte> found;
    api::Transfer ticket;
  };

  /// A buffer whose bytes go up in parts, and then come back in parts.
  struct Bulk {
    api::Buffer buffer;
    std::optional<Check> check;
    bool is_uploaded = false;
  };

  bool score(const Error* error, std::string_view what);
  template <class Call>
  auto insist(std::string_view what, const Call& call);
  void begin();
  void submit();
  bool is_over(Check& check);
  void operate(uint32_t fullness);

  [[nodiscard]] bool may_use(const Slot& slot) const;
  void mark_used(Slot& slot);
  void visit_slot(uint32_t fullness);
  void create_allocation(Item& item);
  void create_slice(Item& item);
  void create_range(Item& item, uint64_t base);
  void write(Item& item, bool is_new);
  Bytes write_directly(const Allocation& target, uint64_t offset, uint64_t size);
  void read(const Item& item);

  void move_allocations();
  void move_slices();
  void begin_compaction();
  void use_ring();
  void stream();
  void stir_crowd();
  void start_bulk();
  void resume_bulk();
  void observe();
  void tidy();

  uint32_t index_;
  Scores scores_;
  uintptr_t keys_ = 0;
  api::RingCursor cursor_;
  api::Recording recording_;
  api::Compaction compaction_;
  std::list<Check> checks_;
  Bulk bulk_;
  std::vector<api::Memory> crowd_;
  std::unique_ptr<Lane> lane_;
  Extras extras_;
};

/// Makes an owner of some kind, uses it, and drops it before the GPU has.
void use_briefly(Worker& worker);

/// The render thread, which also ends the frames and owns what is updated once in each.
class Renderer : public Worker {
 public:
  Renderer(World& world, uint64_t seed)
      : Worker(world, 0, seed), side_lanes_{world.stage.open_lane(0), world.stage.open_lane(1)} {}

 private:
  using Element = std::array<std::byte, 48>;

  void open_frame() override;
  std::optional<Backing> any_backing();
  void use_array();
  void change_array();
  void use_bins();
  void use_transients();
  void use_two_queues();
  void run_pass(const api::TransientSet& set, std::span<const uint64_t> sizes, uint32_t pass, Bytes& written);
  void use_streamer();
  void ask_as_a_shader();

  api::Array<Element> array_;
  std::vector<Bytes> elements_;  // empty where the slot is freed
  api::Bins bins_;
  std::map<uint64_t, std::vector<uint64_t>> counts_;  // by pass
  api::TransientSet transients_;
  std::vector<api::Transient> declared_;
  std::vector<uint64_t> sizes_;
  Bytes history_;  // what the persistent one holds
  std::unique_ptr<Lane> side_lanes_[2];
  api::TransientSet on_two_queues_;
};

}  // namespace pave::test::soak
