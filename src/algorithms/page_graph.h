#pragma once

#include <pave/page_layout.h>

#include <atomic>

#include "algorithms/vector.h"

namespace pave::core {

/// What a `PageLayout` holds: its saved form, which it reads in place, and the indices that follow from that.
/// docs/streaming.md describes the format.
class PageGraph {
 public:
  explicit PageGraph(const Host& hooks)
      : host(hooks),
        words_(hooks),
        first_child_(hooks),
        children_(hooks),
        by_rank_(hooks),
        by_offset_(hooks) {}

  [[nodiscard]] Result<> lay_out(const PageLayoutDesc& desc);
  [[nodiscard]] Result<> load(std::span<const std::byte> bytes);

  [[nodiscard]] std::span<const std::byte> bytes() const { return std::as_bytes(std::span(words_)); }
  [[nodiscard]] uint32_t page_count() const { return words_[page_count_at]; }
  [[nodiscard]] uint64_t granule() const { return words_[granule_at]; }
  [[nodiscard]] uint64_t size() const { return range(by_offset_[page_count() - 1]).end(); }

  [[nodiscard]] ByteRange range(uint32_t page) const {
    const uint32_t* words = record(page);
    return {words[offset_low] | uint64_t{words[offset_high]} << 32, words[size_at]};
  }
  [[nodiscard]] std::span<const uint32_t> parents(uint32_t page) const {
    const uint32_t* all = record(page_count());
    return {all + (page == 0 ? 0 : record(page - 1)[parents_end]), all + record(page)[parents_end]};
  }
  [[nodiscard]] std::span<const uint32_t> children(uint32_t page) const {
    return {children_.begin() + first_child_[page], children_.begin() + first_child_[page + 1]};
  }

  /// All pages, level by level from the roots, with siblings together.
  [[nodiscard]] std::span<const uint32_t> by_rank() const { return by_rank_; }
  [[nodiscard]] std::span<const uint32_t> by_offset() const { return by_offset_; }

  const Host host;
  std::atomic<uint32_t> owners = 1;

 private:
  // The saved form is 32-bit words: a header, a record for each page, the parents, and a checksum.
  static constexpr size_t version_at = 2, page_count_at = 3, parent_count_at = 4, granule_at = 5;
  static constexpr size_t header_words = 6;
  static constexpr size_t offset_low = 0, offset_high = 1, size_at = 2, parents_end = 3;
  static constexpr size_t record_words = 4;
  static constexpr size_t checksum_words = 2;

  [[nodiscard]] static Result<size_t> word_count(uint64_t pages, uint64_t parents);
  [[nodiscard]] const uint32_t* record(uint32_t page) const {
    return words_.begin() + header_words + page * record_words;
  }
  [[nodiscard]] uint64_t checksum() const;
  Result<> describe(const PageLayoutDesc& desc);
  Result<> link();
  Result<> rank(Vector<uint32_t>& waiting);
  Result<> place(const PageLayoutDesc& desc, std::span<const uint32_t> released_by);
  void place_together(const PageLayoutDesc& desc, std::span<const uint32_t> pages, uint64_t most_padding);
  Result<> check_ranges();

  Vector<uint32_t> words_;
  Vector<uint32_t> first_child_;
  Vector<uint32_t> children_;
  Vector<uint32_t> by_rank_;
  Vector<uint32_t> by_offset_;
};

}  // namespace pave::core
