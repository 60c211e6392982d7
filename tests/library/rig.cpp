#include "library/rig.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

namespace pave::test {

std::vector<std::byte> noise(uint64_t size, uint64_t seed) {
  std::minstd_rand random(static_cast<uint32_t>(seed + 1));
  std::vector<std::byte> bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

bool is(Call call, std::string_view name) { return std::ranges::count(names_of(call), name) > 0; }

Rig::Rig(const Setup& setup)
    : gpu(setup.profile, options_for(setup)), desc(describe(gpu, setup)), graphics(gpu.queue(0)) {
  desc.host = host.hooks();
  desc.reporter = {[](void* user, const Error& error) {
                     auto& self = *static_cast<Rig*>(user);
                     const std::scoped_lock lock(self.reports_mutex_);
                     self.reports_.push_back(error.message());
                   },
                   this};
  if (setup.adjust) setup.adjust(desc);
  if (setup.creates_allocator) pave = api::Allocator::create(desc).value();
  if (has_timelines(gpu)) timeline = gpu.create_timeline();
}

Rig::~Rig() {
  if (pave) check_books();
  gpu.idle();
  pave = {};
  EXPECT_THAT(reports_, testing::IsEmpty());
  EXPECT_EQ(host.bytes(), 0u) << "host memory has leaked";
}

Commands Rig::cmd() {
  if (!cmd_) {
    cmd_ = gpu.begin();
    gpu.cmd_barrier(cmd_);
  }
  return cmd_;
}

void Rig::submit(const api::Point& ready) {
  submissions_.push_back(
      gpu.submit(graphics, std::exchange(cmd_, {}), {{ready.timeline, ready.value}}, {{timeline, frame}}));
  if (++frame > 2) wait_for_frame(frame - 2);
}

void Rig::wait_for_frame(uint64_t number) {
  gpu.wait(submissions_.at(number - 1));
  if (!timeline) EXPECT_OK(pave.report_completed(number));
}

void Rig::end_frame(int count) {
  while (count-- > 0) submit(pave.advance(point()).value());
}

void Rig::check_books() const {
  const auto parts_of = [](const Statistics& memory) {
    return std::array{memory.live_bytes,      memory.padding_bytes, memory.free_bytes, memory.retiring_bytes,
                      memory.lingering_bytes, memory.spare_bytes,   memory.held_bytes};
  };
  const auto check = [&](const Statistics& memory, uint64_t held) {
    const auto parts = parts_of(memory);
    EXPECT_EQ(memory.held_bytes, held);
    EXPECT_EQ(std::accumulate(parts.begin(), parts.end() - 1, uint64_t{0}), held);
    EXPECT_LE(std::ranges::max(parts), held) << "a part has wrapped round";
  };
  const AllocatorStatistics total = pave.statistics();
  check(total, gpu.allocated_bytes());

  const Breakdown breakdown = pave.breakdown();
  auto left = parts_of(total);
  for (const HeapStatistics& heap : std::span(breakdown.heaps, breakdown.heap_count)) {
    check(heap, heap.held_bytes);
    std::ranges::transform(left, parts_of(heap), left.begin(), std::minus{});
  }
  EXPECT_THAT(left, testing::Each(0u)) << "the heaps' parts must add up to the allocator's";
  uint64_t live = 0;
  for (const CategoryStatistics& category : breakdown.categories) live += category.live_bytes;
  EXPECT_EQ(live, total.live_bytes);
}

void Rig::settle() {
  end_frame(12);
  for (uint64_t before = UINT64_MAX; std::exchange(before, gpu.allocated_bytes()) != gpu.allocated_bytes();)
    end_frame(3);
}

api::Buffer Rig::buffer(uint64_t size, const api::MemoryDesc& memory) {
  return pave.create_buffer(buffer_info(size, usual_usage(gpu)), memory).value();
}

api::Image Rig::image(const ImageInfo& info, const api::MemoryDesc& memory) {
  return pave.create_image(info, memory).value();
}

api::Pool Rig::pool(const api::PoolDesc& wanted) { return create_pool(pave, wanted).value(); }

Result<api::SparseBuffer> Rig::create_sparse_buffer(api::SparseBufferDesc wanted) {
  wanted.safe_stray_access = allows_stray_access(gpu.profile());
  return pave.create_sparse_buffer(wanted);
}

Result<api::Arena> Rig::create_arena(api::ArenaDesc wanted) {
  wanted.promises.safe_stray_access = allows_stray_access(gpu.profile());
  return pave.create_arena(wanted);
}

api::SparseBuffer Rig::sparse_buffer(uint64_t size, uint64_t granule) {
  return create_sparse_buffer({.size = size, .usage = shader_writes, .granule = granule}).value();
}

api::Arena Rig::arena(Backing backing, uint64_t capacity) {
  return create_arena({.capacity = capacity, .usage = addressed | shader_writes, .backing = backing}).value();
}

Result<api::Slice> Rig::allocate(api::Arena& arena, uint64_t size, uint64_t alignment) {
  Result<api::Slice> slice = arena.allocate(size, alignment);
  if (slice || slice.error().code() != ErrorCode::resize_needed) return slice;
  if (const Result<bool> moved = arena.resize(cmd()); !moved) return moved.error();
  return arena.allocate(size, alignment);
}

void Rig::write(const api::Slice& slice, uint64_t tag) {
  gpu.cmd_write(cmd(), {slice.buffer, slice.offset}, slice.size, tag);
}

void Rig::expect(const api::Slice& slice, uint64_t tag) {
  gpu.cmd_expect(cmd(), {slice.buffer, slice.offset}, slice.size, tag);
}

void Rig::write(const api::SparseBuffer& buffer, uint64_t offset, uint64_t size, uint64_t tag) {
  gpu.cmd_write(cmd(), {buffer.buffer(), offset}, size, tag);
}

void Rig::expect(const api::SparseBuffer& buffer, uint64_t offset, uint64_t size, uint64_t tag) {
  gpu.cmd_expect(cmd(), {buffer.buffer(), offset}, size, tag);
}

uint32_t Rig::type_for(Intent intent) const { return pave.memory_type_for({.intent = intent}).value().type; }

bool Rig::lies_in(BufferHandle buffer, Intent intent) const {
  return lies_in_type(gpu, pave, buffer, type_for(intent));
}

uint64_t Rig::calls(Call call) const {
  uint64_t count = 0;
  for (const std::string_view name : names_of(call)) count += gpu.calls(name);
  return count;
}

std::vector<std::string> Rig::take_reports() {
  const std::scoped_lock lock(reports_mutex_);
  return std::exchange(reports_, {});
}

}  // namespace pave::test
