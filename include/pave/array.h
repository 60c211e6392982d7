#pragma once

#include <pave/arena.h>
#include <pave/holder.h>
#include <pave/units.h>

#include <optional>
#include <span>
#include <type_traits>

namespace pave {

namespace core {
class Array;
void destroy(Array* array, bool now);
}  // namespace core

template <class Api>
struct BasicArrayDesc {
  /// The most elements that it can ever hold, below 2^32. Only `Backing::fixed` pays for all of them.
  uint64_t capacity = 0;
  /// Of its buffers, beside what shaders need to read and write them.
  typename Api::Usage usage = {};
  typename Api::QueueFamilies queue_families = {};
  /// Keeps a `table()` of the size and the live slots for shaders, at one bit for each element of capacity.
  bool has_table = false;
  /// These two are as in `Promises`. An array is always one buffer.
  bool stable_addresses = true;
  bool safe_stray_access = true;
  /// These five are as in `ArenaDesc`.
  std::optional<Backing> backing = {};
  uint64_t fixed_limit = 256_MiB;
  uint64_t granule = 0;
  bool no_spill = true;
  bool within_budget = false;
  /// For the allocator's `breakdown`.
  Category category = 0;
};

/// `live_bytes` are those of the live slots, and `copied_bytes` what a relocating array's moves have copied.
/// The table counts as padding.
struct ArrayStatistics : Statistics {
  /// These three are totals so far, with the table's share.
  uint64_t staged_bytes = 0;
  uint64_t copy_regions = 0;
  uint64_t clears = 0;
};

/// The part of `BasicArray` that is the same for every type of element.
template <class Api>
class BasicRawArray : public core::Holder<core::Array> {
 public:
  using Slice = BasicSlice<Api>;

  /// Takes the memory for `count` elements now, so that growing that far calls no driver.
  [[nodiscard]] Result<> reserve(uint64_t count);
  /// `resize`, for elements that the GPU will write: until then they are undefined.
  [[nodiscard]] Result<> resize_for_overwrite(uint64_t count);
  /// Drops the freed slots at the end that have retired. The next update releases the memory past the rest.
  [[nodiscard]] Result<> shrink_to_fit();

  /// The element stays as it is until the current frame retires, and only then can `insert` have its slot. A
  /// slot that is not live is refused. A failure also goes to the `Reporter`.
  Result<> free(uint64_t index);
  /// The same, when the GPU has finished with the element: its slot can be reused at once.
  Result<> free_now(uint64_t index);

  /// Call it once a frame, outside a render pass and ahead of all the shaders that use the array. It records
  /// the changes since the last one, between barriers, and nothing if there are none. Work on other queues
  /// must be ordered before or after `commands` if it touches an element or a table that changes, and on
  /// Direct3D 12 also if it writes any element.
  ///
  /// Returns whether the array has moved, which only a relocating one does. That touches every element, and
  /// all work from there on must use the new `slice()`.
  [[nodiscard]] Result<bool> update(typename Api::CommandList commands);

  /// Live and freed slots together. Shaders may use as many as there were at the last update.
  [[nodiscard]] uint32_t size() const;
  [[nodiscard]] uint32_t live_count() const;
  [[nodiscard]] uint32_t capacity() const;
  [[nodiscard]] bool is_live(uint64_t index) const;

  /// The buffer to bind, with room for the whole capacity unless it relocates. Element 0 is at its start.
  [[nodiscard]] Slice slice() const;
  /// The most bytes that one descriptor can cover. Past it, use several descriptors or GPU addresses.
  [[nodiscard]] uint64_t descriptor_reach() const;
  /// Empty unless the desc `has_table`; see pave/shaders/array.glsl. It never changes, and is ready after one
  /// update.
  [[nodiscard]] Slice table() const;

  [[nodiscard]] Backing backing() const;
  [[nodiscard]] ArrayStatistics statistics() const;

 protected:
  using Bytes = std::span<const std::byte>;

  explicit BasicRawArray(core::Array* array = nullptr) : Holder(array) {}
  [[nodiscard]] static Result<core::Array*> open(core::Context* context, const BasicArrayDesc<Api>& desc,
                                                 uint64_t element_size);

  /// An empty `value` stands for zeros.
  [[nodiscard]] Result<> resize(uint64_t count, Bytes value);
  [[nodiscard]] Result<uint32_t> append(Bytes values);
  [[nodiscard]] Result<uint32_t> insert(Bytes value);
  [[nodiscard]] Result<> write(uint64_t first, Bytes values);
};

/// A growable array in device memory. An element keeps its index for life and, unless the array relocates,
/// its address. Each API names it `Array<T>`; make one with the allocator's `create_array<T>`.
///
/// The host keeps no copy of the elements, only the changes that `update` has yet to record. The last write
/// to an element wins, and the others keep what they hold, also if the GPU wrote it.
///
/// As with `std::vector`, one thread at a time may change it. A call that fails changes nothing. One that
/// grows it takes the memory at once, so a shortage is reported there.
template <class Api, class T>
class BasicArray : public BasicRawArray<Api> {
  static_assert(std::is_trivially_copyable_v<T>, "elements are copied to the GPU as bytes");
  using Raw = BasicRawArray<Api>;

 public:
  BasicArray() = default;

  /// New elements are live, and hold zero bytes or `value`. Those that are cut off are gone, freed or not,
  /// and their memory stays until `shrink_to_fit`. Growing over them again is a write like any other.
  [[nodiscard]] Result<> resize(uint64_t count) { return Raw::resize(count, {}); }
  [[nodiscard]] Result<> resize(uint64_t count, const T& value) {
    return Raw::resize(count, bytes_of(value));
  }

  /// Adds elements at the end, and returns the index of the first.
  [[nodiscard]] Result<uint32_t> append(const T& value) { return Raw::append(bytes_of(value)); }
  [[nodiscard]] Result<uint32_t> append(std::span<const T> values) {
    return Raw::append(std::as_bytes(values));
  }
  /// Takes the lowest freed slot that has retired, or else appends. No other element moves.
  [[nodiscard]] Result<uint32_t> insert(const T& value) { return Raw::insert(bytes_of(value)); }

  /// Replaces elements, which must all be live. The values are copied before it returns.
  [[nodiscard]] Result<> write(uint64_t index, const T& value) { return Raw::write(index, bytes_of(value)); }
  [[nodiscard]] Result<> write(uint64_t first, std::span<const T> values) {
    return Raw::write(first, std::as_bytes(values));
  }

  /// An element's GPU address in the current `slice()`, or 0 if it has none there.
  [[nodiscard]] uint64_t address(uint64_t index) const {
    const BasicSlice<Api> all = this->slice();
    return all.address != 0 && index < all.size / sizeof(T) ? all.address + index * sizeof(T) : 0;
  }

 private:
  friend BasicAllocator<Api>;

  explicit BasicArray(core::Array* array) : Raw(array) {}
  static Result<BasicArray> create(core::Context* context, const BasicArrayDesc<Api>& desc) {
    return Raw::open(context, desc, sizeof(T)).transform([](core::Array* array) {
      return BasicArray(array);
    });
  }
  static std::span<const std::byte> bytes_of(const T& value) {
    return std::as_bytes(std::span(std::addressof(value), 1));
  }
};

}  // namespace pave
