#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "soak/origin.h"

namespace pave::test::soak {

using Bytes = std::span<const std::byte>;

/// The most that an item's contents cover, and so less than a transfer that goes in parts.
inline constexpr uint64_t max_contents = 32_KiB;
inline constexpr uint64_t staging_limit = 64_KiB;
inline constexpr uint32_t slot_count = 512;
/// Each slot has so many bytes of every sparse buffer, so neighbours share granules.
inline constexpr uint64_t slot_stride = 96_KiB;
/// Allocations have the categories from 1 to this, brief owners the next, and all else 0.
inline constexpr Category last_category = 7;

/// Up to 1 MiB of noise for each seed. It lasts for ever.
Bytes noise_of(uint64_t seed, uint64_t size);
/// What failures and shortages may cause. Any other error is a fault.
bool is_expected(const Error& error);
void check_parts(const Statistics& memory, const char* of);
/// `pave report` must take it.
void check_dump(const std::string& json);
/// Lets a buffer be copied both ways, where that takes a usage.
Usage with_copies(Usage usage);

/// A buffer, an image, raw memory, an arena's slice, a committed range, or nothing.
struct Item {
  api::Buffer buffer;
  api::Image image;
  api::Memory memory;
  api::Arena* arena = nullptr;
  api::Slice slice;
  api::SparseBuffer* sparse = nullptr;
  ByteRange range;

  /// What it holds from `offset` on, if that is known.
  Bytes contents;
  uint64_t offset = 0;
  /// Its `user`, from which a move finds the slot.
  uintptr_t key = 0;
  /// The one worker that may record on it, if its buffer moves or is compacted.
  std::optional<uint32_t> keeper;

  [[nodiscard]] bool empty() const { return !buffer && !image && !memory && !arena && !sparse; }
};

/// Items pass from thread to thread: any may drop one at any time, and use it once the last use is over.
struct Slot {
  std::atomic<bool> is_held = false;
  Item item;
  uint32_t last_worker = 0;
  uint64_t last_value = 0;
};

/// Has a slot to itself, unless another has it already.
class Hold {
 public:
  explicit Hold(Slot& slot)
      : slot_(slot.is_held.exchange(true, std::memory_order_acquire) ? nullptr : &slot) {}
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    if (slot_) slot_->is_held.store(false, std::memory_order_release);
  }
  explicit operator bool() const { return slot_ != nullptr; }

 private:
  Slot* slot_;
};

/// What all the threads share.
class World {
 public:
  World(Stage& on, uint64_t seed);
  /// Checks that all has gone back. The GPU must be idle.
  ~World();

  [[nodiscard]] bool is_idle(const Slot& slot) const {
    return completed[slot.last_worker] >= slot.last_value;
  }
  /// At once if it may be and `hurries`. The item stays if that fails.
  Result<> release(Slot& slot, bool hurries);
  /// Compares the statistics with each other, the device, the listener and the slots, while no thread runs.
  void check_books();

  api::Arena create_arena(Backing backing, uint64_t granule);

  Stage& stage;
  const bool listens;
  /// Of buffers that shaders write.
  const Usage writable = shader_writes | stage.usual_usage();
  CountingHost host;
  std::unique_ptr<Origin> origin;
  api::Allocator& pave;
  uint32_t heap_count = 0;
  bool has_sparse = false;

  std::vector<api::Pool> pools;
  /// The first of each are the workers' own, one for each of them, and all use the rest.
  std::vector<api::Arena> arenas;
  std::vector<api::SparseBuffer> sparse_buffers;
  api::Ring ring;
  PageLayout layout;
  api::Streamer streamer;

  std::array<Slot, slot_count> slots;
  std::array<std::atomic<uint64_t>, worker_count> completed = {};
  std::atomic<uint64_t> shortages = 0;

  static constexpr uint32_t own_arenas = 2 * worker_count;
  static constexpr uint32_t zeroed_buffer = worker_count;
  static constexpr uint32_t page_count = 85;
  static constexpr uint64_t page_budget = 768_KiB;

 private:
  api::AllocatorDesc describe(uint64_t seed);
  void hear(const MemoryEvent& event, bool is_allocated);
  void relieve();

  std::mutex heard_mutex_;
  std::map<uint64_t, uint64_t> heard_[2];  // the size of each id, by kind
};

}  // namespace pave::test::soak
