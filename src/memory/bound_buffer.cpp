#include "memory/bound_buffer.h"

#include "memory/context.h"

namespace pave::core {
namespace {

Result<> back(Context& context, BoundBuffer& bound, const BufferUse& use, const Placement& placement) {
  const Requirements& needs = bound.buffer.requirements;
  const Result<Block> block = context.heaps.allocate(
      {needs.size, needs.type_bits, placement, {bound.buffer.handle, ObjectKind::buffer}});
  PAVE_TRY(block);
  bound.block = *block;
  return context.backend.place_buffer(bound.buffer, use, block->memory, 0);
}

}  // namespace

Result<BoundBuffer*> BoundBuffer::create(Context& context, const BufferUse& use, uint64_t size,
                                         const Placement& placement) {
  PAVE_TRY(context.check_buffer_size(size));
  auto* bound = context.host.create<BoundBuffer>();
  if (!bound) return no_host_memory("a buffer", sizeof(BoundBuffer));
  const Result<Buffer> buffer = context.backend.prepare_buffer(use, size);
  if (buffer) bound->buffer = *buffer;
  const Result<> backed = buffer ? back(context, *bound, use, placement) : buffer.error();
  if (backed) return bound;
  destroy(context, bound);
  return backed.error();
}

void BoundBuffer::destroy(Context& context, BoundBuffer* bound) {
  if (!bound) return;
  if (bound->buffer.handle != 0) context.backend.destroy({bound->buffer.handle, ObjectKind::buffer});
  if (bound->block.memory.handle != 0) context.heaps.free(bound->block);
  context.host.destroy(bound);
}

}  // namespace pave::core
