#include <pave/allocation.h>

#include <algorithm>

#include "algorithms/arithmetic.h"
#include "memory/context.h"
#include "memory/lease.h"

namespace pave {
namespace core {
namespace {

Context& context_of(const Lease& lease) { return lease.block->supplier->context(); }

/// The object of one that has none of its own: a shared buffer, or memory that was created as a resource.
Handle block_object_of(const Lease& lease) {
  return lease.block->buffer.handle != 0 ? lease.block->buffer.handle : lease.block->block.memory.handle;
}

/// The range with `whole` resolved, if the host can reach it.
Result<ByteRange> check_access(const Lease& lease, const char* action, ByteRange range) {
  if (!lease.block) return empty_handle("the allocation");
  if (lease.block->block.memory.handle == 0)
    return Error(ErrorCode::shut_down, "an allocation was used after its allocator was destroyed");
  if (!data_of(lease)) {
    return Error(ErrorCode::unsupported,
                 "cannot {text} memory of type {} that is not for the host: use the intent upload, readback "
                 "or dynamic{text}",
                 action, lease.block->block.type,
                 context_of(lease).device.maps_objects ? ", for a buffer" : "");
  }
  const uint64_t size = size_of(lease);
  if (range.offset <= size && range.size == whole) return ByteRange{range.offset, size - range.offset};
  if (range.offset <= size && range.size <= size - range.offset) return range;
  return Error(ErrorCode::out_of_bounds, "cannot {text} {size} at {}: the allocation ends at {}", action,
               range.size, range.offset, size);
}

Result<> sync_all(std::span<const MappedRange> ranges, Sync direction) {
  const char* const action = direction == Sync::flush ? "flush" : "invalidate";
  for (const auto& [allocation, offset, size] : ranges) {
    if (!allocation) return empty_handle("the allocation");
    PAVE_TRY(check_access(allocation->lease(), action, {offset, size}));
    if (&context_of(allocation->lease()) != &context_of(ranges[0].allocation->lease())) {
      return Error(ErrorCode::invalid_argument, "the ranges to {text} are of different allocators", action);
    }
  }
  MemoryRange batch[Backend::max_sync_ranges];
  size_t count = 0;
  for (const MappedRange& each : ranges) {
    const Lease& lease = each.allocation->lease();
    const ByteRange range = *check_access(lease, action, {each.offset, each.size});
    if (range.size > 0 && !type_of(lease).coherent) batch[count++] = in_atoms(lease, range);
    if (count == std::size(batch) || (count > 0 && &each == &ranges.back())) {
      PAVE_TRY(context_of(lease).backend.sync({batch, std::exchange(count, 0)}, direction));
    }
  }
  return {};
}

Result<> sync_checked(const Lease& lease, const char* action, ByteRange range, Sync direction) {
  const Result<ByteRange> checked = check_access(lease, action, range);
  PAVE_TRY(checked);
  return sync(lease, *checked, direction);
}

}  // namespace

const MemoryType& type_of(const Lease& lease) {
  return context_of(lease).device.types[lease.block->block.type];
}

MemoryRange in_atoms(const Lease& lease, ByteRange range) {
  const Block& block = lease.block->block;
  if (context_of(lease).device.maps_objects) {
    if (lease.object != 0) return {lease.object, range};
    return {block_object_of(lease), {lease.offset + range.offset, range.size}};
  }
  const uint64_t atom = context_of(lease).device.atom;
  const uint64_t begin = (lease.offset + range.offset) / atom * atom;
  return {block.memory.handle,
          {begin, std::min(round_up(lease.offset + range.end(), atom), block.size) - begin}};
}

Result<> sync(const Lease& lease, ByteRange range, Sync direction) {
  if (range.size == 0 || type_of(lease).coherent) return {};
  const MemoryRange atoms = in_atoms(lease, range);
  return context_of(lease).backend.sync({&atoms, 1}, direction);
}

}  // namespace core

using core::Sync;

void Allocation::release(bool now) {
  if (lease_.label) [[unlikely]]
    core::drop_label(lease_.label, now);
  lease_.block->supplier->release(lease_, now ? core::Release::now : core::Release::after_frame);
  lease_.block = nullptr;
}

uint64_t Allocation::size() const { return *this ? core::size_of(lease_) : 0; }
uint32_t Allocation::memory_type() const { return *this ? lease_.block->block.type : 0; }
uint64_t Allocation::memory_handle() const { return *this ? lease_.block->block.memory.handle : 0; }
uint64_t Allocation::block_object() const { return *this ? core::block_object_of(lease_) : 0; }
bool Allocation::spilled() const { return *this && lease_.block->spilled; }
std::byte* Allocation::data() const { return *this ? core::data_of(lease_) : nullptr; }
const char* Allocation::name() const { return *this && lease_.label ? lease_.label->name : ""; }
void* Allocation::user() const { return *this && lease_.label ? lease_.label->user : nullptr; }

Result<> Allocation::set_name(const char* name) {
  return *this ? core::set_name(lease_, name) : core::empty_handle("the allocation");
}

Result<> Allocation::set_user(void* user) {
  return *this ? core::set_user(lease_, user) : core::empty_handle("the allocation");
}

Result<std::span<std::byte>> Allocation::map() const {
  return core::check_access(lease_, "map", {0, whole}).transform([&](ByteRange all) {
    return std::span(data(), static_cast<size_t>(all.size));
  });
}

Result<> Allocation::flush(uint64_t offset, uint64_t size) const {
  return core::sync_checked(lease_, "flush", {offset, size}, Sync::flush);
}

Result<> Allocation::invalidate(uint64_t offset, uint64_t size) const {
  return core::sync_checked(lease_, "invalidate", {offset, size}, Sync::invalidate);
}

Result<> Allocation::write(uint64_t offset, std::span<const std::byte> bytes) const {
  const ByteRange range{offset, bytes.size()};
  PAVE_TRY(core::check_access(lease_, "write", range));
  std::ranges::copy(bytes, data() + offset);
  return core::sync(lease_, range, Sync::flush);
}

Result<> Allocation::read(uint64_t offset, std::span<std::byte> bytes) const {
  PAVE_TRY(core::sync_checked(lease_, "read", {offset, bytes.size()}, Sync::invalidate));
  std::copy_n(data() + offset, bytes.size(), bytes.begin());
  return {};
}

Result<> flush(std::span<const MappedRange> ranges) { return core::sync_all(ranges, Sync::flush); }
Result<> invalidate(std::span<const MappedRange> ranges) { return core::sync_all(ranges, Sync::invalidate); }

}  // namespace pave
