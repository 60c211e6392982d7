#include "vma/workload.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <span>
#include <utility>

#include "fake/common/bytes.h"
#include "vma/books.h"
#include "vma/request.h"

namespace pave::test {
namespace {

/// Contents are a tag in this many bytes at each end.
constexpr VkDeviceSize stamp_size = 16;
constexpr VkDeviceSize tight_heap = 24 * mib;

struct OwnPool {
  VmaPool handle = nullptr;
  VmaPoolCreateInfo info{};
};

struct Item {
  Request request;
  Made made;  ///< Its `info` is kept up to date.
  const OwnPool* pool = nullptr;
  bool is_mappable = false;
  uint32_t maps = 0;
  uint32_t tag = 0;  ///< None yet if 0.
  std::string name;

  [[nodiscard]] std::array<VkDeviceSize, 2> stamps() const {
    return {0, (made.buffer ? request.buffer_info.size : request.needs.size) - stamp_size};
  }
};

/// Where the granularity is coarse, VMA can put an image and a buffer in one page.
bool may_share_pages(const fake::Profile& profile) {
  return is_peer && profile.buffer_image_granularity > 256;
}

/// The seed also picks among the ways to set an allocator up.
VmaSetup setup_for(const fake::Profile& profile, uint32_t seed, Room room) {
  VmaSetup setup{.profile = profile, .options = {.seed = seed, .real_bytes = true}};
  setup.options.collect_breaches = may_share_pages(profile);
  if (seed % 4 == 3) setup.options.api_version = VK_API_VERSION_1_0;
  const fake::Features enabled = fake::Device(profile, setup.options).enabled();
  if (seed % 4 != 2) {
    if (enabled.memory_budget) setup.flags |= VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT;
    if (enabled.memory_priority) setup.flags |= VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT;
    if (enabled.buffer_device_address) setup.flags |= VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
  }
  if (seed % 3 == 0) setup.flags |= VMA_ALLOCATOR_CREATE_EXTERNALLY_SYNCHRONIZED_BIT;
  if (room == Room::tight) setup.heap_limits.assign(profile.memory.memoryHeapCount, tight_heap);
  return setup;
}

class Workload {
 public:
  Workload(const VmaSetup& setup, const Run& run, Judge& judge)
      : rig_(setup),
        profile_(rig_.gpu.profile()),
        flags_(setup.flags),
        is_tight_(run.room == Room::tight),

        dice_(setup.options.seed),
        judge_(judge) {}

  ~Workload() {
    while (!items_.empty()) destroy(items_.begin());
    expect_books_balance(rig_);
    for (const fake::Breach& breach : rig_.gpu.breaches()) EXPECT_EQ(breach.rule, "V2") << breach.message;
  }

  void step(int number) {
    label_ = profile_.id + " step " + std::to_string(number);
    const uint32_t roll = dice_.below(100);
    if (roll < 42 || items_.empty())
      create();
    else if (roll < 72)
      destroy(any_item());
    else if (roll < 80)
      map_or_unmap(*any_item());
    else if (roll < 88)
      rewrite(*any_item());
    else if (roll < 92)
      rename(*any_item());
    else if (roll < 95)
      change_pools();
    else if (roll < 97)
      defragment();
    else
      vmaSetCurrentFrameIndex(rig_, static_cast<uint32_t>(number));

    check_places();
    check_pools();
    expect_books_balance(rig_);
    for (uint32_t heap = 0; is_tight_ && heap < profile_.memory.memoryHeapCount; ++heap)
      EXPECT_LE(rig_.gpu.allocated_bytes(heap), tight_heap);
  }

 private:
  using Items = std::list<Item>;

  Items::iterator any_item() { return std::next(items_.begin(), dice_.below(items_.size())); }
  const OwnPool* any_pool() {
    return pools_.empty() ? nullptr : &*std::next(pools_.begin(), dice_.below(pools_.size()));
  }

  void create() {
    Item item{.request =
                  random_request(rig_, dice_, flags_ & VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT)};
    Request& request = item.request;
    if (dice_.one_in(3)) aim_at_pool(item);
    if (is_tight_ && dice_.one_in(10)) request.create.flags |= within_budget;
    if (is_tight_ && dice_.one_in(10) && !must_be_dedicated(item)) request.create.flags |= never_allocate;
    request.create.pUserData = reinterpret_cast<void*>(uintptr_t{dice_.below(1000)});

    const uint32_t types = item.pool ? 1U << item.pool->info.memoryTypeIndex : suitable_types(rig_, request);
    const uint64_t driver_calls = rig_.gpu.calls("vkAllocateMemory");
    item.made = make(rig_, request);
    const VkResult result = item.made.result;
    if (request.create.flags & never_allocate) EXPECT_EQ(rig_.gpu.calls("vkAllocateMemory"), driver_calls);
    if (types == 0)
      EXPECT_EQ(result, not_present);
    else if (result == not_present)  // It may select a type that is not host-visible, but need not.
      EXPECT_TRUE((request.create.flags & or_transfer) && !(types & visible_types()));
    else if (result != out_of_memory || !is_tight_)
      EXPECT_EQ(result, VK_SUCCESS);
    if (!judge_.same(label_, result, item.made.info.memoryType)) return rig_.destroy(item.made);

    const VmaAllocationInfo& info = item.made.info;
    EXPECT_TRUE(types >> info.memoryType & 1U) << "type " << info.memoryType;
    EXPECT_GE(info.size, request.needs.size);
    if (must_be_dedicated(item)) EXPECT_TRUE(rig_.info2(item.made.allocation).dedicatedMemory);
    check_priority(item);
    item.is_mappable = request.may_map() && (rig_.flags_of(info.memoryType) & visible);
    rewrite(items_.emplace_back(std::move(item)));
  }

  void aim_at_pool(Item& item) {
    const OwnPool* pool = any_pool();
    if (!pool) return;
    const VmaPoolCreateInfo& info = pool->info;
    if (info.blockSize && (item.request.needs.size > info.blockSize / 2)) return;
    VmaAllocationCreateFlags flags = item.request.create.flags;
    if (info.blockSize) flags &= ~dedicated;
    item.pool = pool;
    item.request.create = in_pool(pool->handle, flags);
  }

  static bool must_be_dedicated(const Item& item) {
    const Request& request = item.request;
    return (request.create.flags & dedicated) ||
           request.create.usage == VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED;
  }

  [[nodiscard]] uint32_t visible_types() const {
    uint32_t types = 0;
    for (uint32_t type = 0; type < profile_.memory.memoryTypeCount; ++type)
      if (rig_.flags_of(type) & visible) types |= 1U << type;
    return types;
  }

  void check_priority(const Item& item) {
    float priority = 0.5F;
    if (flags_ & VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT) {
      if (item.pool)
        priority = item.pool->info.priority;
      else if (rig_.info2(item.made.allocation).dedicatedMemory)
        priority = item.request.create.priority;
    }
    EXPECT_EQ(rig_.gpu.memory_info(item.made.info.deviceMemory).value().priority, priority);
  }

  void destroy(Items::iterator item) {
    check_contents(*item);
    for (; item->maps > 0; --item->maps) vmaUnmapMemory(rig_, item->made.allocation);
    rig_.destroy(item->made);
    items_.erase(item);
  }

  void map_or_unmap(Item& item) {
    if (!item.is_mappable) return;
    if (item.maps > 0 && !dice_.one_in(3)) {
      vmaUnmapMemory(rig_, item.made.allocation);
      --item.maps;
      return;
    }
    void* data = nullptr;
    ASSERT_EQ(vmaMapMemory(rig_, item.made.allocation, &data), VK_SUCCESS);
    ++item.maps;
    EXPECT_EQ(data, rig_.info(item.made.allocation).pMappedData);
  }

  void rename(Item& item) {
    item.name = dice_.one_in(4) ? "" : std::string(dice_.size(0, 8), 'n');
    vmaSetAllocationName(rig_, item.made.allocation,
                         item.name.empty() ? nullptr : std::string(item.name).c_str());
    item.request.create.pUserData = &item;
    vmaSetAllocationUserData(rig_, item.made.allocation, &item);
  }

  /// Through a pointer, through a copy function or by the device, as far as the item allows.
  void rewrite(Item& item) {
    check_contents(item);
    const uint32_t way = dice_.below(3);
    if (item.request.is_optimal() || (!item.is_mappable && !item.made.buffer)) return;
    item.tag = ++last_tag_;
    const std::vector<std::byte> stamp = fake::repeat(item.tag, stamp_size);
    VmaAllocation allocation = item.made.allocation;
    for (const VkDeviceSize offset : item.stamps()) {
      if (!item.is_mappable || (way == 0 && item.made.buffer)) {
        VkCommandBuffer cmd = rig_.gpu.begin();
        rig_.gpu.cmd_write(cmd, {item.made.buffer, offset}, stamp_size, item.tag);
        rig_.run(cmd);
      } else if (way == 1) {
        copy_stamp(stamp.data(), allocation, offset);
      } else {
        void* data = nullptr;
        ASSERT_EQ(vmaMapMemory(rig_, allocation, &data), VK_SUCCESS);
        std::memcpy(static_cast<std::byte*>(data) + offset, stamp.data(), stamp_size);
        EXPECT_EQ(vmaFlushAllocation(rig_, allocation, offset, stamp_size), VK_SUCCESS);
        vmaUnmapMemory(rig_, allocation);
      }
    }
  }

  void copy_stamp(const std::byte* stamp, VmaAllocation to, VkDeviceSize offset) {
    // VMA flushes after it has unmapped.
    const bool maps = is_peer && !(rig_.flags_of(rig_.info(to).memoryType) & coherent);
    void* data = nullptr;
    if (maps) ASSERT_EQ(vmaMapMemory(rig_, to, &data), VK_SUCCESS);
    EXPECT_EQ(vmaCopyMemoryToAllocation(rig_, stamp, to, offset, stamp_size), VK_SUCCESS);
    if (maps) vmaUnmapMemory(rig_, to);
  }

  /// The device and the host must both see the tag, whichever wrote it.
  void check_contents(const Item& item) {
    if (item.tag == 0) return;
    const std::vector<std::byte> stamp = fake::repeat(item.tag, stamp_size);
    for (const VkDeviceSize offset : item.stamps()) {
      if (item.made.buffer) {
        VkCommandBuffer cmd = rig_.gpu.begin();
        rig_.gpu.cmd_expect_bytes(cmd, {item.made.buffer, offset}, stamp);
        rig_.run(cmd);
      }
      if (!item.is_mappable) continue;
      std::vector<std::byte> found(stamp_size);
      EXPECT_EQ(vmaCopyAllocationToMemory(rig_, item.made.allocation, offset, found.data(), stamp_size),
                VK_SUCCESS);
      EXPECT_TRUE(found == stamp) << "at " << offset;
    }
  }

  void change_pools() {
    if (pools_.size() == 3) {
      const OwnPool& pool = pools_.front();
      for (auto item = items_.begin(); item != items_.end();)
        if (const auto current = item++; current->pool == &pool) destroy(current);
      rig_.destroy(pool.handle);
      pools_.pop_front();
    }
    const VkBufferCreateInfo sample = buffer_info(kib);
    const VmaAllocationCreateInfo intent = automatic(dice_.pick({0U, sequential, random_access}));
    VmaPoolCreateInfo info{.flags = dice_.one_in(3) ? linear : 0,
                           .blockSize = dice_.pick<VkDeviceSize>({0, mib, 3 * mib}),
                           .priority = dice_.pick({0.25F, 0.75F}),
                           .minAllocationAlignment = dice_.pick<VkDeviceSize>({0, 0, 8 * kib})};
    ASSERT_EQ(vmaFindMemoryTypeIndexForBufferInfo(rig_, &sample, &intent, &info.memoryTypeIndex), VK_SUCCESS);
    if (is_tight_)
      info.maxBlockCount = dice_.pick<size_t>({0, 2, 3});
    else if (info.blockSize)
      info.minBlockCount = dice_.below(3);
    pools_.push_back({rig_.pool(info), info});
  }

  void defragment() {
    const OwnPool* pool = dice_.one_in(2) ? any_pool() : nullptr;
    // No algorithm, or one of the four. The last can crash VMA in the default pools.
    VmaDefragmentationInfo info{.flags = (1U << dice_.below(pool || !is_peer ? 5 : 4)) >> 1,
                                .pool = pool ? pool->handle : nullptr,
                                .maxBytesPerPass = dice_.pick<VkDeviceSize>({0, 0, mib}),
                                .maxAllocationsPerPass = dice_.pick({0U, 0U, 3U})};
    // Its default one divides by zero in a pool of empty blocks.
    if (is_peer && pool && rig_.statistics(pool->handle).allocationCount == 0)
      info.flags = VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FAST_BIT;
    VmaDefragmentationContext context = nullptr;
    const VkResult result = vmaBeginDefragmentation(rig_, &info, &context);
    ASSERT_EQ(result, pool && (pool->info.flags & linear) ? not_present : VK_SUCCESS);
    if (result != VK_SUCCESS) return;

    // The moves differ between implementations, so they must not use up the workload's own numbers.
    Dice whims(dice_.below(1000));
    VmaDefragmentationStats expected{};
    for (int passes = 0; passes < 8; ++passes) {
      VmaDefragmentationPassMoveInfo pass{};
      if (vmaBeginDefragmentationPass(rig_, context, &pass) != VK_INCOMPLETE) break;
      VkDeviceSize bytes = 0;
      for (VmaDefragmentationMove& move : std::span(pass.pMoves, pass.moveCount)) {
        const auto item =
            std::ranges::find(items_, move.srcAllocation, [](const Item& it) { return it.made.allocation; });
        ASSERT_TRUE(item != items_.end() && item->pool == pool);
        bytes += item->made.info.size;
        // That changes what is alive, which only a run without a judge may do.
        if (is_tight_ && whims.one_in(10)) {
          move.operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY;
          abandon(item);
          continue;
        }
        if (whims.one_in(10)) {
          move.operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE;
          continue;
        }
        carry(*item, move.dstTmpAllocation);
        ++expected.allocationsMoved;
        expected.bytesMoved += item->made.info.size;
      }
      if (info.maxBytesPerPass) EXPECT_LE(bytes, info.maxBytesPerPass);
      if (info.maxAllocationsPerPass) EXPECT_LE(pass.moveCount, info.maxAllocationsPerPass);
      if (vmaEndDefragmentationPass(rig_, context, &pass) != VK_INCOMPLETE) break;
    }
    VmaDefragmentationStats stats{};
    vmaEndDefragmentation(rig_, context, &stats);
    EXPECT_EQ(stats.allocationsMoved, expected.allocationsMoved);
    EXPECT_EQ(stats.bytesMoved, expected.bytesMoved);
    for (const Item& item : items_) check_contents(item);
  }

  /// Destroys all but the allocation.
  void abandon(Items::iterator item) {
    for (; item->maps > 0; --item->maps) vmaUnmapMemory(rig_, item->made.allocation);
    rig_.forget(std::exchange(item->made.allocation, nullptr));
    rig_.destroy(item->made);
    items_.erase(item);
  }

  /// The caller's part of a move.
  void carry(Item& item, VmaAllocation to) {
    Made& made = item.made;
    const VmaAllocationInfo place = rig_.info(to);
    EXPECT_EQ(place.memoryType, made.info.memoryType);
    EXPECT_EQ(place.size, made.info.size);
    if (made.buffer) {
      VkBuffer buffer = rig_.unbound(item.request.buffer_info);
      EXPECT_EQ(vmaBindBufferMemory(rig_, to, buffer), VK_SUCCESS);
      VkCommandBuffer cmd = rig_.gpu.begin();
      for (const VkDeviceSize offset : item.stamps()) {
        const VkBufferCopy region{offset, offset, stamp_size};
        PAVE_VK(rig_.gpu, vkCmdCopyBuffer)(cmd, made.buffer, buffer, 1, &region);
      }
      rig_.run(cmd);
      vmaDestroyBuffer(rig_, std::exchange(made.buffer, buffer), nullptr);
    } else {
      if (made.image) {
        vmaDestroyImage(rig_, std::exchange(made.image, rig_.unbound(item.request.image_info)), nullptr);
        EXPECT_EQ(vmaBindImageMemory(rig_, to, made.image), VK_SUCCESS);
      }
      for (const VkDeviceSize offset : item.stamps()) {
        if (item.tag == 0) break;
        std::byte stamp[stamp_size];
        EXPECT_EQ(vmaCopyAllocationToMemory(rig_, made.allocation, offset, stamp, stamp_size), VK_SUCCESS);
        copy_stamp(stamp, to, offset);
      }
    }
    made.info.deviceMemory = place.deviceMemory;
    made.info.offset = place.offset;
    rig_.keep(made);
  }

  void check_places() {
    std::map<std::pair<VkDeviceMemory, VkDeviceSize>, const Item*> in_order;
    for (const Item& item : items_) {
      check_info(item);
      in_order[{item.made.info.deviceMemory, item.made.info.offset}] = &item;
    }
    const Item* last = nullptr;
    for (const auto& [place, item] : in_order) {
      if (last && last->made.info.deviceMemory == place.first) check_neighbours(*last, *item);
      last = item;
    }
  }

  void check_info(const Item& item) {
    const Made& made = item.made;
    const auto [info, block_size, is_dedicated] = rig_.info2(made.allocation);
    ASSERT_TRUE(info.deviceMemory == made.info.deviceMemory && info.offset == made.info.offset &&
                info.size == made.info.size && info.memoryType == made.info.memoryType);
    const auto memory = rig_.gpu.memory_info(info.deviceMemory);
    ASSERT_TRUE(memory && memory->type == info.memoryType && memory->size == block_size);
    EXPECT_TRUE(is_dedicated ? info.size == block_size : !memory->dedicated);
    if (made.buffer || made.image)
      EXPECT_TRUE((made.buffer ? rig_.gpu.place(made.buffer) : rig_.gpu.place(made.image)) == made.place());

    VkDeviceSize alignment = item.request.needs.alignment;
    if (item.pool) alignment = std::max(alignment, item.pool->info.minAllocationAlignment);
    if ((rig_.flags_of(info.memoryType) & (visible | coherent)) == visible)
      alignment = std::max(alignment, profile_.non_coherent_atom_size);
    EXPECT_EQ(info.offset % alignment, 0U);
    if (item.pool && item.pool->info.blockSize) EXPECT_EQ(block_size, item.pool->info.blockSize);

    if (item.maps > 0 || (item.is_mappable && (item.request.create.flags & mapped)))
      EXPECT_TRUE(info.pMappedData && info.pMappedData == rig_.gpu.mapping(info.deviceMemory) + info.offset);
    else
      EXPECT_EQ(info.pMappedData, nullptr);
    EXPECT_EQ(info.pUserData, item.request.create.pUserData);
    EXPECT_STREQ(info.pName, item.name.empty() ? nullptr : item.name.c_str());
  }

  void check_neighbours(const Item& low, const Item& high) const {
    EXPECT_EQ(low.pool, high.pool);
    if (may_share_pages(profile_)) return;
    // Plain memory may come to hold either kind.
    const bool is_plain = low.request.call == Request::memory || high.request.call == Request::memory;
    if (!is_plain && low.request.is_optimal() == high.request.is_optimal()) return;
    if (low.request.call == high.request.call && is_plain) return;
    const VkDeviceSize page = profile_.buffer_image_granularity;
    EXPECT_LT((low.made.info.offset + low.request.needs.size - 1) / page, high.made.info.offset / page);
  }

  void check_pools() {
    for (const OwnPool& pool : pools_) {
      VmaDetailedStatistics detailed{};
      vmaCalculatePoolStatistics(rig_, pool.handle, &detailed);
      const VmaStatistics found = rig_.statistics(pool.handle);
      VmaStatistics expected{
          .blockCount = found.blockCount,
          .blockBytes = pool.info.blockSize ? found.blockCount * pool.info.blockSize : found.blockBytes};
      uint32_t dedicated_count = 0;
      for (const Item& item : items_) {
        if (item.pool != &pool) continue;
        ++expected.allocationCount;
        expected.allocationBytes += item.made.info.size;
        dedicated_count += rig_.info2(item.made.allocation).dedicatedMemory;
      }
      // VMA can miscount in a linear pool.
      if (!is_peer || !(pool.info.flags & linear)) EXPECT_EQ(text(found), text(expected));
      EXPECT_EQ(text(detailed.statistics), text(expected));
      EXPECT_GE(found.blockCount, pool.info.minBlockCount);
      if (pool.info.maxBlockCount) EXPECT_LE(found.blockCount - dedicated_count, pool.info.maxBlockCount);
    }
  }

  VmaRig rig_;
  const fake::Profile& profile_;
  const VmaAllocatorCreateFlags flags_;
  const bool is_tight_;

  Dice dice_;
  Judge& judge_;
  std::string label_;
  std::list<OwnPool> pools_;
  Items items_;
  uint32_t last_tag_ = 0;
};

}  // namespace

std::vector<fake::Profile> made_up_profiles() {
  fake::Profile coarse = fake::phone();
  coarse.id = "coarse";
  coarse.buffer_image_granularity = 128 * kib;
  coarse.non_coherent_atom_size = 256;
  fake::Profile fine = fake::phone();
  fine.id = "fine";
  fine.buffer_image_granularity = 64;
  fine.buffer_alignment = fine.image_alignment = 4;
  fake::Profile choosy = fake::discrete();
  choosy.id = "choosy";
  choosy.prefers_dedicated = true;
  return {fake::discrete(), fake::phone(), with_amd_coherent_memory(), coarse, fine, choosy};
}

void run_workload(const fake::Profile& profile, const Run& run, Judge& judge) {
  Workload workload(setup_for(profile, run.seed, run.room), run, judge);
  for (int step = 0; step < run.steps && !testing::Test::HasFailure(); ++step) {
    SCOPED_TRACE(profile.id + ", seed " + std::to_string(run.seed) + ", step " + std::to_string(step));
    workload.step(step);
  }
}

void run_workloads(const std::vector<fake::Profile>& profiles, uint32_t repeats, Run run) {
  Judge nobody;
  for (const fake::Profile& profile : profiles)
    for (uint32_t i = 0; i < repeats; ++i, ++run.seed) run_workload(profile, run, nobody);
}

}  // namespace pave::test
