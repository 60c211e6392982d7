#pragma once

#include <cstdint>

#include "algorithms/vector.h"

namespace pave::core {

/// An array of plain values that grows a page at a time. Items never move, and growth never copies them.
template <class T, uint32_t page_items = 256>
class PagedArray {
 public:
  explicit PagedArray(const Host& host) : pages_(host), host_(host) {}
  ~PagedArray() { clear(); }

  void clear() {
    for (Page* page : pages_) host_.destroy(page);
    Vector<Page*>(host_).swap(pages_);
  }

  /// Adds a page of value-initialised items.
  [[nodiscard]] Result<> grow(const char* purpose) {
    if (size() > UINT32_MAX - page_items) {
      return Error(ErrorCode::limit_exceeded, "{text} cannot number more than {}", purpose, size());
    }
    PAVE_TRY(pages_.reserve(pages_.size() + 1, purpose));
    Page* page = host_.create<Page>();
    if (!page) return no_host_memory(purpose, sizeof(Page));
    pages_.push_back(page);
    return {};
  }

  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(pages_.size()) * page_items; }
  T& operator[](uint32_t index) { return pages_[index / page_items]->items[index % page_items]; }
  const T& operator[](uint32_t index) const { return pages_[index / page_items]->items[index % page_items]; }

 private:
  struct alignas(64) Page {
    T items[page_items];
  };

  Vector<Page*> pages_;
  Host host_;
};

}  // namespace pave::core
