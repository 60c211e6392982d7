#include "memory/zeros.h"

#include <cstring>

#include "memory/context.h"

namespace pave::core {

Result<Handle> Zeros::acquire(Context& context) {
  const std::scoped_lock lock(mutex_);
  if (users_ == 0) {
    const BufferUse use = context.backend.staging_use();
    const Result<BoundBuffer*> created =
        BoundBuffer::create(context, use, size, {.intent = Intent::upload, .coherent = true});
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
