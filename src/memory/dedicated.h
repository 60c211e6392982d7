#pragma once

#include <algorithm>

#include "memory/supplier.h"

namespace pave::core {

inline uint64_t dedicated_size(const Request& request) {
  return std::max(request.requirements.size, request.particulars.size);
}

/// The allocations that have a block to themselves.
class Dedicated final : public Supplier {
 public:
  explicit Dedicated(Context& context) : Supplier(context) {}
  [[nodiscard]] Result<> open() { return {}; }

  [[nodiscard]] Result<Lease> allocate(uint32_t type, bool spilled, const Request& request, Ceiling ceiling);
  void release(const Lease& lease, Release when) override;
  /// Of the live ones of a type, as far as each is no larger than that.
  [[nodiscard]] uint64_t bytes_of(uint32_t type, uint64_t largest) const;

 private:
  void retire(Garbage& garbage) override;
  [[nodiscard]] bool is_busy() const override { return !retiring_.empty(); }
  [[nodiscard]] Statistics measure() const override;
  [[nodiscard]] const char* noun() const override { return "dedicated memory"; }
  [[nodiscard]] const char* kind() const override { return "dedicated"; }
  void add_by_heap(const Statistics& account, std::span<HeapStatistics> heaps) const override;
  void survey(Survey& survey) const override;
  void for_each_label(void (*visit)(const Label& label, void* user), void* user) const override;
  void close() override;

  List<PoolBlock> live_;
  List<PoolBlock> retiring_;
};

}  // namespace pave::core
