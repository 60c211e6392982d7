#pragma once

#include <pave/result.h>
#include <pave/statistics.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace pave {

namespace core {

struct Label;
struct PoolBlock;

enum class ObjectKind : uint32_t { none, buffer, image };

/// Packs a category and a kind below the low 24 bits of a number.
constexpr uint32_t with_tag(uint64_t number, Category category, ObjectKind kind) {
  return static_cast<uint32_t>(number << 8) | uint32_t{category} << 2 | static_cast<uint32_t>(kind);
}
constexpr Category category_in(uint32_t tagged) {
  return static_cast<Category>(tagged >> 2 & (max_categories - 1));
}
constexpr ObjectKind kind_in(uint32_t tagged) { return ObjectKind{tagged & 3}; }

/// Where an allocation lies, and the native object that is destroyed with it.
struct Lease {
  PoolBlock* block = nullptr;
  uint64_t object = 0;
  Label* label = nullptr;
  uint32_t offset = 0;
  uint32_t size = 0;  // both sizes are 0 where it has the whole block, which then holds them
  uint32_t padded_size = 0;
  uint32_t node_and_tag = 0;

  [[nodiscard]] uint32_t node() const { return node_and_tag >> 8; }
  [[nodiscard]] Category category() const { return category_in(node_and_tag); }
  [[nodiscard]] ObjectKind kind() const { return kind_in(node_and_tag); }
  void set_kind(ObjectKind object_kind) { node_and_tag = with_tag(node(), category(), object_kind); }
  [[nodiscard]] bool is_dedicated() const { return padded_size == 0; }
};

}  // namespace core

/// Stands for all the bytes from an offset to the end.
inline constexpr uint64_t whole = UINT64_MAX;

/// What buffers, images and raw memory have in common: a piece of device memory, owned. Dropping it is safe
/// while the GPU still reads it, and never fails.
///
/// Different allocations may be used from different threads, as may the const methods of one.
class Allocation {
 public:
  Allocation() = default;
  explicit Allocation(const core::Lease& lease) : lease_(lease) {}
  Allocation(Allocation&& other) noexcept : lease_(take(other.lease_)) {}
  Allocation& operator=(Allocation&& other) noexcept {
    if (this == &other) return *this;
    reset();
    lease_ = take(other.lease_);
    return *this;
  }
  ~Allocation() { reset(); }

  /// False for a default-constructed, moved-from or reset one, whose calls fail and whose queries give 0.
  explicit operator bool() const { return lease_.block != nullptr; }

  /// Releases it as the destructor does: it is destroyed once the current frame has retired.
  void reset() {
    if (lease_.block) release(false);
  }
  /// Destroys it at once. The GPU must have finished with it.
  void reset_now() {
    if (lease_.block) release(true);
  }

  /// A buffer's own size, and otherwise that of the memory.
  [[nodiscard]] uint64_t size() const;
  /// Where it starts in its driver allocation.
  [[nodiscard]] uint64_t memory_offset() const { return lease_.block ? lease_.offset : 0; }
  [[nodiscard]] uint32_t memory_type() const;
  /// Whether it has a driver allocation to itself.
  [[nodiscard]] bool is_dedicated() const { return lease_.block && lease_.is_dedicated(); }
  /// Whether its first choice of heap was full, so that it went to slower memory.
  [[nodiscard]] bool spilled() const;

  [[nodiscard]] Category category() const { return lease_.block ? lease_.category() : 0; }
  /// Empty and null unless the desc or the next two gave them.
  [[nodiscard]] const char* name() const;
  [[nodiscard]] void* user() const;
  /// Copies the name, which may be null.
  [[nodiscard]] Result<> set_name(const char* name);
  /// It can fail only the first time, for want of host memory.
  [[nodiscard]] Result<> set_user(void* user);

  /// The first byte, or null unless it was allocated for the host. The mapping lasts as long as the
  /// allocation.
  [[nodiscard]] std::byte* data() const;
  /// The same bytes, or an error that says why there are none.
  [[nodiscard]] Result<std::span<std::byte>> map() const;

  /// Flush after writing through the pointer, and invalidate before reading. On coherent memory both only
  /// check the range. Neither can touch another allocation.
  [[nodiscard]] Result<> flush(uint64_t offset = 0, uint64_t size = whole) const;
  [[nodiscard]] Result<> invalidate(uint64_t offset = 0, uint64_t size = whole) const;

  /// Copy and flush, and invalidate and copy. They act at once, and do not wait for the GPU.
  [[nodiscard]] Result<> write(uint64_t offset, std::span<const std::byte> bytes) const;
  [[nodiscard]] Result<> read(uint64_t offset, std::span<std::byte> bytes) const;

  /// For Pave's own use.
  [[nodiscard]] const core::Lease& lease() const { return lease_; }

 protected:
  void disown() { lease_.block = nullptr; }
  [[nodiscard]] uint64_t memory_handle() const;
  /// The native object that its bytes are in.
  [[nodiscard]] uint64_t object_handle() const {
    return *this && lease_.object != 0 ? lease_.object : block_object();
  }

 private:
  [[nodiscard]] uint64_t block_object() const;
  void release(bool now);
  /// A lease is usually moved just after its fields were stored, and a load that spans several such stores
  /// stalls. `volatile` keeps the loads apart.
  static core::Lease take(core::Lease& lease) {
    const volatile core::Lease& from = lease;
    return {std::exchange(lease.block, nullptr),
            from.object,
            from.label,
            from.offset,
            from.size,
            from.padded_size,
            from.node_and_tag};
  }

  core::Lease lease_;
};

struct MappedRange {
  const Allocation* allocation = nullptr;
  uint64_t offset = 0;
  uint64_t size = whole;
};

/// Many ranges of one allocator's in few driver calls. If any range is bad, none is touched.
[[nodiscard]] Result<> flush(std::span<const MappedRange> ranges);
[[nodiscard]] Result<> invalidate(std::span<const MappedRange> ranges);

}  // namespace pave
