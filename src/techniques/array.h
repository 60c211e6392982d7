#pragma once

#include <pave/array.h>

#include "techniques/array_buffer.h"
#include "techniques/array_slots.h"
#include "techniques/array_writes.h"

namespace pave::core {

struct ArraySpec {
  uint64_t element_size = 0;
  uint64_t capacity = 0;
  bool has_table = false;
  /// All but its capacity.
  ArenaSpec buffer;
};

/// See `BasicArray` for the contract. Memory is taken when the array grows, but nothing that work can see
/// changes, and no memory is released, outside `update`.
class Array {
 public:
  using Bytes = WriteLog::Bytes;
  static constexpr const char* noun = "the array";

  [[nodiscard]] static Result<Array*> create(Context& context, const ArraySpec& spec);
  Array(Context& context, const ArraySpec& spec);

  [[nodiscard]] Result<> reserve(uint64_t count);
  /// Without a `value`, new elements are undefined.
  [[nodiscard]] Result<> resize(uint64_t count, std::optional<Bytes> value);
  [[nodiscard]] Result<> shrink_to_fit();
  [[nodiscard]] Result<uint32_t> append(Bytes values);
  [[nodiscard]] Result<uint32_t> insert(Bytes value);
  [[nodiscard]] Result<> write(uint64_t first, Bytes values);
  Result<> free(uint64_t index, Release when);
  [[nodiscard]] Result<bool> update(Commands commands);

  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] uint32_t live_count() const { return size_ - freed_.count(); }
  [[nodiscard]] uint32_t capacity() const { return capacity_; }
  [[nodiscard]] bool is_live(uint64_t index) const;
  [[nodiscard]] const GrowingBuffer& elements() const { return elements_; }
  [[nodiscard]] const PlainBuffer& table() const { return table_; }
  [[nodiscard]] uint64_t table_size() const;
  [[nodiscard]] ArrayStatistics statistics() const;

 private:
  friend void destroy(Array* array, bool now);

  Result<> open(const ArraySpec& spec);
  [[nodiscard]] Result<> check_open() const;
  [[nodiscard]] Result<> check_room(uint64_t count) const;
  [[nodiscard]] Result<> check_live(const char* action, uint64_t first, uint64_t count) const;
  /// Returns `call()`, during which the caller's pressure listener may run.
  template <class Call>
  auto taking_memory(Call call);
  Result<> back(uint64_t count, bool is_reserve = false);
  void cut(uint32_t size);
  Result<> try_free(uint64_t index, Release when);
  /// All of `update` that can fail.
  Result<> prepare_update();
  Result<> stage_table();
  [[nodiscard]] uint64_t bytes(uint64_t count) const { return count * element_size_; }

  ContextHold context_;
  const uint64_t element_size_;
  const uint32_t capacity_;
  GrowingBuffer elements_;
  WriteLog writes_;
  FreedSlots freed_;
  /// The size, and then the bits of `freed_`.
  PlainBuffer table_;
  WriteLog table_writes_;

  uint32_t size_ = 0;
  /// The size that the table has, once its log is recorded.
  uint32_t table_shows_ = 0;
  /// The least size since the last update: the elements whose bytes must survive a move.
  uint32_t kept_size_ = 0;
  /// The elements that the next update is to keep memory for, if it is to release the rest.
  std::optional<uint64_t> shrinks_to_;
  bool is_taking_memory_ = false;
};

}  // namespace pave::core
