#pragma once

#include "algorithms/queue.h"
#include "memory/staging.h"
#include "techniques/page_cache.h"
#include "techniques/parts.h"

namespace pave::core {

/// The buffer in which shaders ask for pages, and its way back to the host. In 32-bit words:
///
///     count, capacity, stamp, page count | a page and a priority for each request | a mark for each page
///
/// One more mark serves all unknown pages. A mark is the stamp of the last frame that asked for the page,
/// plus the highest priority then. It keeps out repeats, and since stamps rise, marks need clearing only when
/// those run out.
class Feedback {
 public:
  explicit Feedback(Context& context)
      : context_(context), on_the_way_(context.host), requests_(context.host) {}
  ~Feedback() { release(false); }
  /// With a capacity of 0 it has no buffer, and does nothing.
  [[nodiscard]] Result<> open(uint32_t page_count, uint32_t capacity, const BufferUse& use,
                              const Placement& placement);
  void release(bool now);

  /// Once a frame, records the copy of what has been asked for, and then the start of a new list.
  [[nodiscard]] Result<> cycle(Commands commands);
  /// Takes the newest list that has arrived. It leaves out unknown pages, and then fails.
  [[nodiscard]] Result<> collect();

  /// They stand until the next list arrives.
  [[nodiscard]] std::span<const PageCache::Request> requests() const { return requests_; }
  [[nodiscard]] uint64_t dropped() const { return dropped_; }
  [[nodiscard]] Buffer buffer() const { return buffer_.buffer(); }
  [[nodiscard]] uint64_t size() const { return list_size() + (uint64_t{page_count_} + 1) * sizeof(uint32_t); }

 private:
  struct Header {
    uint32_t count, capacity, stamp, page_count;
  };
  struct Copy {
    Lease staging;
    uint64_t frame;
  };

  [[nodiscard]] uint64_t list_size() const {
    return sizeof(Header) + uint64_t{capacity_} * sizeof(PageCache::Request);
  }
  Result<> read(const Staging& list);

  Context& context_;
  PlainBuffer buffer_;
  uint32_t page_count_ = 0;
  uint32_t capacity_ = 0;
  uint32_t stamp_ = 0;
  uint64_t last_frame_ = 0;
  std::atomic<uint64_t> dropped_ = 0;
  Queue<Copy> on_the_way_;
  Vector<PageCache::Request> requests_;
};

}  // namespace pave::core
