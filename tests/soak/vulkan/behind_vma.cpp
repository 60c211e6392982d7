#include <gtest/gtest.h>
#include <pave/vma.h>
#include <vk_mem_alloc.h>

#include <algorithm>
#include <cstring>
#include <shared_mutex>
#include <sstream>

#include "soak/vulkan/extras.h"
#include "vma/assertions.h"

namespace pave::test::soak {
namespace {

/// `pfnFree` is told no size, so each allocation has its own in front.
VkAllocationCallbacks callbacks_over(HostAllocator& host) {
  static constexpr size_t header = alignof(std::max_align_t);
  const auto allocate = [](void* user, size_t size, size_t alignment, VkSystemAllocationScope) -> void* {
    EXPECT_LE(alignment, header);
    const auto& hooks = *static_cast<HostAllocator*>(user);
    auto* const memory = static_cast<std::byte*>(hooks.allocate(hooks.user, header + size, header));
    if (memory) std::memcpy(memory, &size, sizeof size);
    return memory ? memory + header : nullptr;
  };
  const auto reallocate = [](void*, void*, size_t, size_t, VkSystemAllocationScope) -> void* {
    return nullptr;
  };
  const auto free = [](void* user, void* memory) {
    if (!memory) return;
    const auto& hooks = *static_cast<HostAllocator*>(user);
    std::byte* const start = static_cast<std::byte*>(memory) - header;
    size_t size = 0;
    std::memcpy(&size, start, sizeof size);
    hooks.free(hooks.user, start, header + size, header);
  };
  return {.pUserData = &host, .pfnAllocation = allocate, .pfnReallocation = reallocate, .pfnFree = free};
}

/// Calls VMA's functions, on the allocator that the rest of the mix reaches by Pave's.
class VmaClient : public Extra {
 public:
  VmaClient(Worker& worker, VmaAllocator vma, std::shared_ptr<VmaPool_T> stack, std::shared_mutex& turns)
      : worker_(worker), dice_(worker.dice()), vma_(vma), stack_(std::move(stack)), turns_(turns) {
    VmaPoolCreateInfo pool{.blockSize = 256_KiB};
    const VmaAllocationCreateInfo mappable{.requiredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT};
    EXPECT_EQ(vmaFindMemoryTypeIndex(vma_, UINT32_MAX, &mappable, &pool.memoryTypeIndex), VK_SUCCESS);
    EXPECT_EQ(vmaCreatePool(vma_, &pool, &own_pool_), VK_SUCCESS);
  }
  ~VmaClient() override {
    for (Made& made : made_) destroy(made);
    vmaDestroyPool(vma_, own_pool_);
  }

  void operate() override {
    if (dice_.one_in(48)) {
      const std::scoped_lock alone(turns_);
      return defragment(nullptr);
    }
    const std::shared_lock together(turns_);
    if (dice_.one_in(24)) return defragment(own_pool_);
    if (dice_.one_in(24)) return use_virtual_block();
    if (dice_.one_in(24)) return observe();
    Made& made = made_[dice_.below(made_.size())];
    if (!made.allocation) return create(made);
    if (worker_.has_completed(made.last_use) && dice_.one_in(2)) return destroy(made);
    check(made);
  }

 private:
  /// A buffer, an image, or memory alone.
  struct Made {
    VmaAllocation allocation = nullptr;
    VkBuffer buffer = VK_NULL_HANDLE;
    VkImage image = VK_NULL_HANDLE;
    /// The host checks them if `is_for_host`, and else the GPU does.
    Bytes contents;
    bool is_for_host = false;
    bool is_in_pool = false;
    uint64_t last_use = 0;
  };

  bool ok(VkResult result, std::string_view what) {
    const bool is_shortage = result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY;
    const Error error(is_shortage ? ErrorCode::out_of_device_memory : ErrorCode::driver_failure,
                      "the VkResult -{}", static_cast<uint64_t>(-int64_t{result}));
    return worker_.ok(result >= VK_SUCCESS ? Result<>() : error, what);
  }

  void create(Made& made) {
    constexpr VmaAllocationCreateFlags flags[] = {0,
                                                  VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT,
                                                  VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT,
                                                  VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT,
                                                  VMA_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT,
                                                  VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT};
    VmaAllocationCreateInfo wanted{.flags = flags[dice_.below(std::size(flags))],
                                   .usage = VMA_MEMORY_USAGE_AUTO};
    const uint64_t size = dice_.size(128_KiB);
    const uint64_t kind = dice_.below(8);
    made = {.is_for_host = kind >= 3};
    if (kind == 0) {
      const ImageInfo info = texture_info(8u << dice_.below(5), 8 + dice_.index(120));
      ok(vmaCreateImage(vma_, &info, &wanted, &made.image, &made.allocation, nullptr), "vmaCreateImage");
      return;
    }
    if (kind >= 5) {
      const VkMemoryRequirements needs{size, 256, UINT32_MAX};
      made.is_in_pool = !dice_.one_in(3);
      wanted = {.flags = VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT,
                .requiredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
                .pool = made.is_in_pool ? own_pool_ : nullptr,
                .pUserData = &made};
      if (!ok(vmaAllocateMemory(vma_, &needs, &wanted, &made.allocation, nullptr), "vmaAllocateMemory"))
        return;
    } else {
      if (made.is_for_host) wanted.flags |= VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT;
      if (kind == 4) wanted.flags |= VMA_ALLOCATION_CREATE_MAPPED_BIT;
      if (kind == 2)
        wanted = {.flags = dice_.one_in(2) ? VkFlags{VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT} : 0,
                  .pool = stack_.get()};
      const BufferInfo info = buffer_info(size, with_copies(storage));
      if (!ok(vmaCreateBuffer(vma_, &info, &wanted, &made.buffer, &made.allocation, nullptr),
              "vmaCreateBuffer"))
        return;
      if (dice_.one_in(4)) rebind(made, info);
    }
    vmaSetAllocationName(vma_, made.allocation, "through VMA");
    fill(made, std::min(size, max_contents));
  }

  /// Another buffer takes over its memory.
  void rebind(Made& made, const BufferInfo& info) {
    VmaAllocationInfo2 place;
    vmaGetAllocationInfo2(vma_, made.allocation, &place);
    if (place.dedicatedMemory || !worker_.world().stage.allows_aliasing()) return;
    VkBuffer alias = VK_NULL_HANDLE;
    if (ok(vmaCreateAliasingBuffer(vma_, made.allocation, &info, &alias), "vmaCreateAliasingBuffer"))
      vmaDestroyBuffer(vma_, std::exchange(made.buffer, alias), nullptr);
  }

  void fill(Made& made, uint64_t size) {
    if (!made.is_for_host) {
      made.contents = worker_.scribble(size, api::Slice{made.buffer, 0, size}, 0u);
      made.last_use = worker_.list();
      return;
    }
    const Bytes bytes = noise_of(dice_.below(1_MiB), size);
    made.contents = write(made.allocation, bytes) ? bytes : Bytes();
  }

  bool write(VmaAllocation allocation, Bytes bytes) {
    return ok(vmaCopyMemoryToAllocation(vma_, bytes.data(), allocation, 0, bytes.size()),
              "vmaCopyMemoryToAllocation");
  }

  void check(Made& made) {
    const uint64_t size = made.contents.size();
    if (size == 0) return;
    if (!made.is_for_host) {
      made.last_use = worker_.list();
      return worker_.verify("a buffer of VMA's", made.contents, api::Slice{made.buffer, 0, size}, 0u);
    }
    void* data = nullptr;
    if (!ok(vmaMapMemory(vma_, made.allocation, &data), "vmaMapMemory")) return;
    if (ok(vmaInvalidateAllocation(vma_, made.allocation, 0, size), "vmaInvalidateAllocation"))
      EXPECT_EQ(std::memcmp(data, made.contents.data(), size), 0)
          << "an allocation of VMA's has lost its bytes";
    vmaUnmapMemory(vma_, made.allocation);
  }

  void destroy(Made& made) {
    if (made.image)
      vmaDestroyImage(vma_, made.image, made.allocation);
    else
      vmaDestroyBuffer(vma_, made.buffer, made.allocation);
    made = {};
  }

  /// Only memory alone is moved. In the default pools, it may be any worker's.
  void defragment(VmaPool pool) {
    const VmaDefragmentationInfo info{.flags = 1u << dice_.below(4), .pool = pool};
    VmaDefragmentationContext context = nullptr;
    if (!ok(vmaBeginDefragmentation(vma_, &info, &context), "vmaBeginDefragmentation")) return;
    if (VmaDefragmentationPassMoveInfo pass{};
        vmaBeginDefragmentationPass(vma_, context, &pass) == VK_INCOMPLETE) {
      for (VmaDefragmentationMove& move : std::span(pass.pMoves, pass.moveCount)) {
        VmaAllocationInfo source;
        vmaGetAllocationInfo(vma_, move.srcAllocation, &source);
        const Bytes bytes = source.pUserData ? static_cast<Made*>(source.pUserData)->contents : Bytes();
        if (bytes.empty() || dice_.one_in(8) || !write(move.dstTmpAllocation, bytes))
          move.operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE;
        else
          ok(VK_SUCCESS, pool ? "a move in a custom pool" : "a move in a default pool");
      }
      ok(vmaEndDefragmentationPass(vma_, context, &pass), "vmaEndDefragmentationPass");
    }
    vmaEndDefragmentation(vma_, context, nullptr);
  }

  /// It must fill exactly, also once it has been emptied.
  void use_virtual_block() {
    HostAllocator host = worker_.world().host.hooks();
    const VkAllocationCallbacks callbacks = callbacks_over(host);
    const VmaVirtualAllocationCreateInfo piece{.size = dice_.size(4_KiB)};
    const uint64_t count = dice_.size(600);
    const VmaVirtualBlockCreateInfo info{count * piece.size, dice_.index(2), &callbacks};
    VmaVirtualBlock block = nullptr;
    if (!ok(vmaCreateVirtualBlock(&info, &block), "vmaCreateVirtualBlock")) return;
    for (int round = 0; round < 2; ++round, vmaClearVirtualBlock(block)) {
      std::vector<bool> is_taken(count);
      VmaVirtualAllocation allocation = VK_NULL_HANDLE;
      VkDeviceSize offset = 0;
      VkResult result = VK_SUCCESS;
      while ((result = vmaVirtualAllocate(block, &piece, &allocation, &offset)) == VK_SUCCESS) {
        EXPECT_TRUE(offset % piece.size == 0 && !is_taken.at(offset / piece.size));
        is_taken.at(offset / piece.size) = true;
      }
      if (result != VK_ERROR_OUT_OF_HOST_MEMORY) EXPECT_EQ(std::ranges::count(is_taken, false), 0);
    }
    vmaDestroyVirtualBlock(block);
  }

  void observe() {
    vmaSetCurrentFrameIndex(vma_, static_cast<uint32_t>(worker_.list()));
    VmaStatistics pool;
    vmaGetPoolStatistics(vma_, own_pool_, &pool);
    const auto is_in_pool = [](const Made& made) { return made.allocation && made.is_in_pool; };
    EXPECT_EQ(pool.allocationCount, std::ranges::count_if(made_, is_in_pool));
    VmaTotalStatistics all;
    vmaCalculateStatistics(vma_, &all);
    EXPECT_LE(all.total.statistics.allocationBytes, all.total.statistics.blockBytes);
    char* json = nullptr;
    vmaBuildStatsString(vma_, &json, VK_TRUE);
    if (ok(json ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY, "vmaBuildStatsString")) check_dump(json);
    vmaFreeStatsString(vma_, json);
  }

  Worker& worker_;
  Dice& dice_;
  VmaAllocator vma_;
  std::shared_ptr<VmaPool_T> stack_;
  /// No other thread may free what a pass over the default pools is moving.
  std::shared_mutex& turns_;
  VmaPool own_pool_ = nullptr;
  std::array<Made, 48> made_;
};

class VmaOrigin : public Origin {
 public:
  explicit VmaOrigin(const api::AllocatorDesc& desc) : desc_(desc) {
    const auto load = desc.functions.vkGetInstanceProcAddr;
    const VmaVulkanFunctions functions{
        load, reinterpret_cast<PFN_vkGetDeviceProcAddr>(load(desc.instance, "vkGetDeviceProcAddr"))};
    const VkAllocationCallbacks callbacks = callbacks_over(desc_.host);
    std::vector<VkDeviceSize> limits(desc.limits.heap_bytes.begin(), desc.limits.heap_bytes.end());
    limits.resize(VK_MAX_MEMORY_HEAPS, VK_WHOLE_SIZE);
    const VmaAllocatorCreateInfo info{
        .flags = desc.enabled.memory_budget ? VkFlags{VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT} : 0,
        .physicalDevice = desc.physical_device,
        .device = desc.device,
        .pAllocationCallbacks = &callbacks,
        .pHeapSizeLimit = limits.data(),
        .pVulkanFunctions = &functions,
        .instance = desc.instance,
        .vulkanApiVersion = VK_API_VERSION_1_1};
    EXPECT_EQ(vmaCreateAllocator(&info, &vma_), VK_SUCCESS);
    pave_ = vma::allocator_of(vma_, {desc.enabled, desc.sparse_queue, desc.functions}).value();
  }
  ~VmaOrigin() override {
    vmaDestroyAllocator(vma_);
    // A call with no result has no other way to report a host allocation that was made to fail.
    std::istringstream lines(assertions_.take());
    for (std::string line; std::getline(lines, line);)
      EXPECT_NE(line.find("no host memory"), std::string::npos) << "VMA_ASSERT(" << line << ")";
  }

  api::Allocator& allocator() override { return *pave_; }
  [[nodiscard]] bool takes_callbacks() const override { return false; }

  Extras extras_for(Worker& worker) override {
    Extras extras = vulkan_extras(worker, desc_);
    extras.push_back(std::make_unique<VmaClient>(worker, vma_, shared_stack(), turns_));
    return extras;
  }

 private:
  /// One linear pool, which lasts as long as any worker has it.
  std::shared_ptr<VmaPool_T> shared_stack() {
    if (auto stack = stack_.lock()) return stack;
    const VmaPoolCreateInfo info{.memoryTypeIndex = pave_->memory_type_for({}).value().type,
                                 .flags = VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT,
                                 .blockSize = 1_MiB,
                                 .maxBlockCount = 1};
    VmaPool pool = nullptr;
    EXPECT_EQ(vmaCreatePool(vma_, &info, &pool), VK_SUCCESS);
    const std::shared_ptr<VmaPool_T> stack(pool, [vma = vma_](VmaPool old) { vmaDestroyPool(vma, old); });
    stack_ = stack;
    return stack;
  }

  Assertions assertions_;
  std::shared_mutex turns_;
  api::AllocatorDesc desc_;
  VmaAllocator vma_ = nullptr;
  api::Allocator* pave_ = nullptr;
  std::weak_ptr<VmaPool_T> stack_;
};

}  // namespace

std::unique_ptr<Origin> open_behind_vma(const api::AllocatorDesc& desc) {
  return std::make_unique<VmaOrigin>(desc);
}

}  // namespace pave::test::soak
