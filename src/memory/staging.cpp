#include "memory/staging.h"

namespace pave::core {
namespace {

/// Every `route_key` is odd.
constexpr uint64_t staging_route = 2;

}  // namespace

Result<Lease> lease_staging(Context& context, uint64_t size, Direction direction, Handle writer,
                            uint64_t alignment) {
  const bool uploads = direction == Direction::to_device;
  // The writer decides the kind of buffer, so only uploads are all alike.
  const uint64_t route = uploads ? staging_route : 0;
  if (uploads) {
    if (const auto lease = context.pools.try_route(route, {size, size, alignment})) return *lease;
  }
  return context.pools.allocate({.requirements = {size, alignment, UINT32_MAX},
                                 .size = size,
                                 .placement = {.intent = uploads ? Intent::upload : Intent::readback},
                                 .shared = context.backend.staging_use(uploads ? 0 : writer),
                                 .is_staging = true},
                                nullptr, route);
}

}  // namespace pave::core
