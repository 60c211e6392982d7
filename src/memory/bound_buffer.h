#pragma once

#include "algorithms/list.h"
#include "memory/heaps.h"

namespace pave::core {

class Context;

/// A plain buffer with a block of its own.
struct BoundBuffer {
  Buffer buffer;
  Block block;
  /// For whoever keeps it in a list: the frame that it waits for.
  uint64_t frame = 0;
  Link<BoundBuffer> link;

  /// Both call the driver, so the caller holds no lock. `destroy` accepts null.
  [[nodiscard]] static Result<BoundBuffer*> create(Context& context, const BufferUse& use, uint64_t size,
                                                   const Placement& placement);
  static void destroy(Context& context, BoundBuffer* bound);
};

/// Buffers to destroy when it goes out of scope. Declared ahead of a lock, it lets code decide under the lock
/// and call the driver after it.
class Garbage {
 public:
  explicit Garbage(Context& context) : context_(context) {}
  Garbage(const Garbage&) = delete;
  Garbage& operator=(const Garbage&) = delete;
  ~Garbage() {
    while (BoundBuffer* bound = buffers_.pop_front()) BoundBuffer::destroy(context_, bound);
  }

  void add(BoundBuffer* bound) {
    if (bound) buffers_.push_back(bound);
  }

 private:
  Context& context_;
  List<BoundBuffer> buffers_;
};

}  // namespace pave::core
