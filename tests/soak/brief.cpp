// Owners that live for one call.

#include <pave/range_allocator.h>

#include "soak/worker.h"

namespace pave::test::soak {
namespace {

/// One that the GPU has no use for can go at once.
void label_and_drop(Worker& worker, core::Owner& owner, bool is_used) {
  worker.ok(owner.set_name("brief"), "set_name");
  worker.ok(owner.set_category(last_category + 1), "set_category");
  is_used ? owner.reset() : owner.reset_now();
}

void use_sparse_buffer(Worker& worker, api::Allocator& pave, uint64_t size) {
  if (!worker.world().has_sparse) return;
  auto buffer = pave.create_sparse_buffer({.size = 8_MiB, .usage = storage, .safe_stray_access = false});
  if (!worker.ok(buffer, "create_sparse_buffer")) return;
  if (worker.dice().one_in(2)) worker.ok(buffer->prepare(size), "prepare");
  const bool is_used = worker.ok(buffer->commit(0, size), "commit") && !worker.dice().one_in(4);
  if (is_used) worker.round_trip("a brief sparse buffer", *buffer, size);
  label_and_drop(worker, *buffer, is_used);
}

void use_arena(Worker& worker, api::Allocator& pave, uint64_t size) {
  auto arena =
      pave.create_arena({.capacity = 4_MiB,
                         .usage = storage,
                         .promises = {.one_buffer = worker.dice().one_in(2), .safe_stray_access = false}});
  if (!worker.ok(arena, "create_arena")) return;
  const auto slice = arena->allocate(size);
  const bool is_used = worker.ok(slice, "Arena::allocate") && !worker.dice().one_in(4);
  if (is_used) worker.round_trip("a brief arena", *slice, size);
  label_and_drop(worker, *arena, is_used);
}

void use_pool(Worker& worker, api::Allocator& pave, uint64_t size) {
  const auto pool = create_pool(pave, {.block_size = 1_MiB, .linear = worker.dice().one_in(2)});
  if (!worker.ok(pool, "create_pool")) return;
  const auto buffer = pave.create_buffer(buffer_info(size, storage), {.pool = &*pool});
  if (worker.ok(buffer, "create_buffer")) worker.round_trip("a brief pool", *buffer, size);
}

void use_ring(Worker& worker, api::Allocator& pave, uint64_t size) {
  auto ring =
      pave.create_ring({.usage = with_copies(storage), .size = 4_KiB, .one_buffer = worker.dice().one_in(2)});
  if (!worker.ok(ring, "create_ring")) return;
  if (!ring->allocate(size)) worker.ok(ring->last_error(), "Ring::allocate");
  const api::RingSlice slice = ring->pack(uint32_t{7}, size)[1];
  if (slice) {
    worker.verify("a packed value", std::as_bytes(std::span(&size, 1)),
                  api::Slice{slice.buffer, slice.offset, slice.size, 0, slice.data}, 0u);
  }
  label_and_drop(worker, *ring, true);
}

void use_aliases(Worker& worker, api::Allocator& pave, uint64_t size) {
  if (!worker.world().stage.allows_aliasing()) return;
  const BufferInfo info = buffer_info(size, with_copies(storage));
  const api::Alias both[] = {{info}, {info}};
  const auto aliases = pave.create_aliases(both);
  if (worker.ok(aliases, "create_aliases"))
    worker.round_trip("an alias", api::Slice{aliases->buffer(worker.dice().below(2)), 0, size}, size);
}

void use_attachment(Worker& worker, api::Allocator& pave, uint64_t size) {
  const auto side = static_cast<uint32_t>(1 + size % 256);
  worker.ok(pave.create_image(attachment_info(side, side), {.intent = Intent::transient}), "an attachment");
}

void use_ranges(Worker& worker, api::Allocator& /*pave*/, uint64_t size) {
  auto ranges = RangeAllocator::create({.capacity = 3 * size, .host = worker.world().host.hooks()});
  if (!worker.ok(ranges, "RangeAllocator::create")) return;
  const Result<Range> small = ranges->allocate(size, 1);
  const Result<Range> large = ranges->allocate(2 * size, 1);
  if (!worker.ok(small, "RangeAllocator::allocate") || !worker.ok(large, "RangeAllocator::allocate")) return;
  EXPECT_TRUE(large->offset() == small->offset() + size || small->offset() == large->offset() + 2 * size);
  EXPECT_TRUE(ranges->free(*small));
  EXPECT_EQ(ranges->statistics().live_bytes, 2 * size);
}

}  // namespace

void use_briefly(Worker& worker) {
  constexpr std::array uses = {use_sparse_buffer, use_arena,      use_pool,  use_ring,
                               use_aliases,       use_attachment, use_ranges};
  const auto use = uses[worker.dice().below(uses.size())];
  use(worker, worker.world().pave, worker.dice().size(512_KiB));
}

}  // namespace pave::test::soak
