#include "memory/movable.h"

#include "memory/context.h"
#include "memory/lease.h"

namespace pave::core {
namespace {

Pool& pool_of(const Lease& lease) { return *static_cast<Pool*>(lease.block->supplier); }

}  // namespace

Result<> make_movable(const Lease& lease, const Demand& demand, std::span<const std::byte> recipe) {
  if (lease.is_dedicated() || pool_of(lease).spec().linear) return {};
  Pool& pool = pool_of(lease);
  Context& context = pool.context();
  void* memory = context.host.allocate(sizeof(Movable) + recipe.size(), alignof(Movable));
  if (!memory) return no_host_memory("a movable allocation", sizeof(Movable) + recipe.size());
  auto* movable = new (memory) Movable{context.new_id(), demand, {}, recipe.size()};
  movable->demand.object = {};
  std::ranges::copy(recipe, reinterpret_cast<std::byte*>(movable + 1));
  context.defragmenter.add(pool);
  pool.set_movable(*lease.label, movable);
  return {};
}

Offer& Offer::operator=(Offer&& other) noexcept {
  if (this == &other) return *this;
  decline();
  target = std::move(other.target);
  serial = other.serial;
  evacuation = other.evacuation;
  user = other.user;
  return *this;
}

void Offer::decline() {
  if (!target) return;
  pool_of(target.lease()).decline(evacuation, serial);
  target.reset_now();
}

Result<> check_offer(const Offer& offer, const Allocation& allocation) {
  if (!offer.target) return empty_handle("the move");
  if (offer.target.lease().block->supplier->context().is_shut_down())
    return Error(ErrorCode::shut_down, "a move was used after its allocator was destroyed");
  const Label* label = allocation ? allocation.lease().label : nullptr;
  if (label && label->movable && label->movable->serial == offer.serial) return {};
  return Error(ErrorCode::invalid_argument,
               "this move is for another allocation, of {size}, whose user is {x}", offer.target.size(),
               reinterpret_cast<uintptr_t>(offer.user));
}

Result<Lease> take_offer(Offer& offer, const Lease& old, const Replacement& replacement) {
  Lease lease = offer.target.lease();
  lease.object = replacement.object.handle;
  lease.set_kind(replacement.object.kind);
  Label& label = *old.label;
  const Result<> labelled =
      add_label(lease, {*label.name ? label.name : nullptr, label.user, replacement.data});
  if (!labelled) {
    if (lease.object != 0) pool_of(lease).context().backend.destroy(replacement.object);
    return labelled.error();
  }
  offer.target.disown();
  pool_of(lease).pass_on(label, *lease.label);
  return lease;
}

}  // namespace pave::core
