#include "memory/supplier.h"

#include "memory/context.h"

namespace pave::core {

void close_block(Context& context, PoolBlock& block) {
  if (block.buffer.handle != 0) context.backend.destroy({block.buffer.handle, ObjectKind::buffer});
  if (block.block.memory.handle != 0) context.heaps.free(block.block);
  block.buffer = {};
  block.block.memory = {};
}

void destroy_block(Context& context, PoolBlock* block) {
  close_block(context, *block);
  context.host.destroy(block);
}

}  // namespace pave::core
