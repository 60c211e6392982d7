#include "memory/zeros.h"

#include <algorithm>
#include <cstring>

#include "algorithms/arithmetic.h"
#include "memory/context.h"

namespace pave::core {
namespace {

/// A clear command covers whole words, which leaves only the odd bytes at the ends to be copied.
constexpr uint64_t word = 4;
/// Without that command, each copy clears this much.
constexpr uint64_t copied_run = 1_MiB;

}  // namespace

Result<> Zeros::acquire(Context& context) {
  const std::scoped_lock lock(mutex_);
  if (users_ == 0) {
    const BufferUse use = context.backend.staging_use(0);
    const uint64_t size = context.device.has_clears ? word : copied_run;
    const Result<BoundBuffer*> created =
        BoundBuffer::create(context, use, size, {.intent = Intent::upload, .coherent = true});
    PAVE_TRY(created);
    buffer_ = *created;
    set_block(buffer_->block);
    std::memset(buffer_->buffer.data, 0, static_cast<size_t>(size));
  }
  ++users_;
  return {};
}

void Zeros::release(Context& context) {
  const std::scoped_lock lock(mutex_);
  if (--users_ > 0) return;
  set_block({});
  BoundBuffer::destroy(context, buffer_);
}

void Zeros::record_clear(const Context& context, Handle commands, Handle target, ByteRange range) const {
  const Buffer& zeros = buffer_->buffer;
  const auto copy = [&](uint64_t begin, uint64_t end) {
    for (; begin < end; begin += zeros.size)
      context.backend.record_copy(commands, zeros.handle, 0, target,
                                  {begin, std::min(zeros.size, end - begin)});
  };
  if (!context.device.has_clears) return copy(range.offset, range.end());

  const uint64_t begin = std::min(round_up(range.offset, word), range.end());
  const uint64_t end = std::max(range.end() / word * word, begin);
  copy(range.offset, begin);
  if (begin < end) context.backend.record_clear(commands, target, {begin, end - begin});
  copy(end, range.end());
}

}  // namespace pave::core
