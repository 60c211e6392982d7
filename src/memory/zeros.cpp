#include "memory/zeros.h"

#include <cstring>

#include "algorithms/host.h"

namespace pave::core {

Result<Handle> Zeros::acquire(Context& context) {
  const std::scoped_lock lock(mutex_);
  if (users_ == 0) {
    const BufferUse use{.native_sharing = BufferUse::every_queue, .copy_source = true};
    const Result<BoundBuffer*> created = BoundBuffer::create(context, use, size, {.intent = Intent::upload});
    PAVE_TRY(created);
    buffer_ = *created;
    std::memset(buffer_->buffer.data, 0, size);
  }
  ++users_;
  return buffer_->buffer.handle;
}

void Zeros::release(Context& context) {
  const std::scoped_lock lock(mutex_);
  if (--users_ == 0) BoundBuffer::destroy(context, buffer_);
}

}  // namespace pave::core
