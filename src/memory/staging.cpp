#include "memory/staging.h"

namespace pave::core {

Result<Lease> lease_staging(Context& context, uint64_t size, Direction direction, Handle writer,
                            uint64_t alignment) {
  const bool uploads = direction == Direction::to_device;
  return context.pools.allocate({.requirements = {size, alignment, UINT32_MAX},
                                 .size = size,
                                 .placement = {.intent = uploads ? Intent::upload : Intent::readback},
                                 .shared = context.backend.staging_use(uploads ? 0 : writer),
                                 .is_staging = true});
}

}  // namespace pave::core
