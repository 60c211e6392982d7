#pragma once

#include <pave/native_handle.h>
#include <pave/owner.h>
#include <pave/result.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

namespace pave {

/// Bytes of a ring. Write them, and never read them; they are the GPU's until the current frame retires.
template <class Api>
struct BasicRingSlice {
  typename Api::Buffer buffer = {};
  /// The GPU address of the first byte, or 0 unless the usage asks for one.
  uint64_t address = 0;
  /// Coherent, so it needs no flush. Null if the ring refused.
  std::byte* data = nullptr;
  /// Fit to be a dynamic offset.
  uint32_t offset = 0;
  uint32_t size = 0;
  /// Counts the ring's buffers. Key descriptors by it: a driver may reuse the handle of a buffer that has
  /// gone.
  uint32_t generation = 0;

  explicit operator bool() const { return data != nullptr; }
};

/// It holds its first buffer, the current one, and outgrown ones until they retire.
struct RingStatistics : Statistics {
  uint64_t size = 0;              ///< Of the current buffer.
  uint64_t in_flight_bytes = 0;   ///< Taken in frames that have not retired.
  uint64_t high_water_bytes = 0;  ///< The most that has been in flight.
  /// All that was ever asked for, and all that alignment and the unused ends of chunks added to it. A cursor
  /// adds its share when it takes its next chunk, or is dropped.
  uint64_t pushed_bytes = 0;
  uint64_t skipped_bytes = 0;
};

namespace core {

class Ring;

/// The chunk of a ring that one thread is filling.
struct RingChunk {
  uint64_t next = 0;
  uint64_t end = 0;
  uint64_t frame = 0;
  const std::atomic<uint64_t>* current_frame = nullptr;
  uint64_t mask = 0;  // of the alignment
  uint64_t pushed = 0;
  uint64_t buffer = 0;
  uint64_t address = 0;
  uint64_t address_mask = 0;
  std::byte* data = nullptr;
  uint32_t generation = 0;
  uint32_t size = 0;

  /// A size of 0 wraps round, and does not fit.
  [[nodiscard]] bool fits(uint64_t bytes) const {
    if (bytes - 1 < end - next) [[likely]] {
      if (current_frame->load(std::memory_order_relaxed) == frame) [[likely]]
        return true;
    }
    return false;
  }

  template <class Api>
  BasicRingSlice<Api> take(uint64_t bytes) {
    return take<Api>(bytes, next, pushed);
  }
  /// The same, with copies of `next` and `pushed`.
  template <class Api>
  BasicRingSlice<Api> take(uint64_t bytes, uint64_t& own_next, uint64_t& own_pushed) const {
    const uint64_t offset = own_next;
    own_next += (bytes + mask) & ~mask;
    own_pushed += bytes;
    return {from_handle<typename Api::Buffer>(buffer),
            address + (offset & address_mask),
            data + offset,
            static_cast<uint32_t>(offset),
            static_cast<uint32_t>(bytes),
            generation};
  }
};

template <class T>
concept IsSpan = requires(const T& value) { value.subspan(0); };

/// `push` and `pack`, for whatever has `allocate`.
template <class Api, class Self>
class RingWriter {
 public:
  using Slice = BasicRingSlice<Api>;

  /// Copies a value into a slice of its own.
  template <class T>
  [[nodiscard]] Slice push(const T& value) {
    return pack(value)[0];
  }

  /// Copies values into one aligned slot, each at a multiple of 16 bytes, and returns a slice for each. Only
  /// the first is at the ring's alignment, so bind that as a block that holds them all, or use their
  /// addresses.
  template <class... T>
  [[nodiscard]] std::array<Slice, sizeof...(T)> pack(const T&... values) {
    static_assert(sizeof...(T) > 0 && (std::is_trivially_copyable_v<T> && ...));
    static_assert(!(std::is_pointer_v<T> || ...), "push what the pointer points to");
    static_assert(!(IsSpan<T> || ...), "allocate, and copy a span's elements");
    constexpr auto padded = [](size_t size) { return (size + 15) & ~size_t{15}; };
    constexpr size_t last = std::array{sizeof(T)...}.back();
    Slice rest = static_cast<Self*>(this)->allocate((padded(sizeof(T)) + ...) - padded(last) + last);
    if (!rest) return {};

    size_t skip = 0;
    const auto place = [&](const auto& value) {
      rest.address += rest.address != 0 ? skip : 0;
      rest.data += skip;
      rest.offset += static_cast<uint32_t>(skip);
      rest.size = sizeof value;
      skip = padded(sizeof value);
      std::memcpy(rest.data, &value, sizeof value);
      return rest;
    };
    return {place(values)...};
  }

 private:
  friend Self;
  RingWriter() = default;
};

}  // namespace core

/// One thread's way into a ring. It takes a lock only for each new chunk, and keeps its ring alive.
template <class Api>
class BasicRingCursor : public core::RingWriter<Api, BasicRingCursor<Api>> {
 public:
  BasicRingCursor() = default;
  explicit BasicRingCursor(core::Ring* ring);
  BasicRingCursor(BasicRingCursor&& other) noexcept { swap(other); }
  BasicRingCursor& operator=(BasicRingCursor&& other) noexcept {
    BasicRingCursor old(std::move(other));
    swap(old);
    return *this;
  }
  ~BasicRingCursor();

  /// An aligned slice for the current frame, or a null one; `last_error` then says why.
  [[nodiscard]] BasicRingSlice<Api> allocate(uint64_t size) {
    // Read before the atomic load in `fits` and stored on every path, these stay in registers through a loop.
    uint64_t next = chunk_.next;
    uint64_t pushed = chunk_.pushed;
    BasicRingSlice<Api> slice;
    if (chunk_.fits(size)) [[likely]] {
      slice = chunk_.template take<Api>(size, next, pushed);
    } else {
      const bool has_room = refill(size);
      next = chunk_.next;
      pushed = chunk_.pushed;
      if (has_room) slice = chunk_.template take<Api>(size, next, pushed);
    }
    chunk_.next = next;
    chunk_.pushed = pushed;
    return slice;
  }

  /// Why it last gave a null slice; a success if it never has.
  [[nodiscard]] const Result<>& last_error() const { return last_error_; }

 private:
  bool refill(uint64_t size);
  void swap(BasicRingCursor& other) noexcept {
    std::swap(chunk_, other.chunk_);
    std::swap(ring_, other.ring_);
    std::swap(last_error_, other.last_error_);
  }

  core::RingChunk chunk_;
  core::Ring* ring_ = nullptr;
  Result<> last_error_;
};

/// Memory for what the host writes anew each frame: constants, dynamic geometry. Nothing is freed; space
/// comes back when its frame retires, and never before. A full ring moves on to a larger buffer, and after a
/// spike to a smaller one, while earlier slices stay valid. Each API names it `Ring`.
///
/// Every method may be called from any thread. `push` and `allocate` take a lock here, and none on a cursor.
template <class Api>
class BasicRing : public core::Owner, public core::RingWriter<Api, BasicRing<Api>> {
 public:
  using Cursor = BasicRingCursor<Api>;

  BasicRing() = default;
  explicit BasicRing(core::Ring* ring);

  /// An aligned slice for the current frame, or a null one; `last_error` then says why.
  [[nodiscard]] BasicRingSlice<Api> allocate(uint64_t size);
  [[nodiscard]] Result<> last_error() const;

  [[nodiscard]] Cursor cursor() { return Cursor(get()); }

  /// The current buffer. Only a ring with `one_buffer` keeps it; for others, use each slice's.
  [[nodiscard]] typename Api::Buffer buffer() const;
  [[nodiscard]] uint64_t alignment() const;
  /// The largest range of a descriptor that is valid at the dynamic offset of every slice.
  [[nodiscard]] uint64_t descriptor_reach() const;
  [[nodiscard]] RingStatistics statistics() const;

 private:
  [[nodiscard]] core::Ring* get() const;
};

}  // namespace pave
