#include "vma/scenarios.h"

namespace pave::test {
namespace {

void refuse_requests(Judge& judge) {
  VmaRig rig({.profile = with_amd_coherent_memory(), .heap_limits = {64 * mib}});
  const auto refuse = [&](const std::string& what, const VmaAllocationCreateInfo& create,
                          VkDeviceSize size = kib) {
    judge.same("buffer: " + what, rig.buffer(size, create).result);
    judge.same("image: " + what,
               rig.image(image_info(256, static_cast<uint32_t>(size / kib)), create).result);
    judge.same("memory: " + what, rig.memory(size, create).result);
  };
  VmaPool fixed = rig.pool({.memoryTypeIndex = host_type, .blockSize = mib, .maxBlockCount = 1});
  VmaPool stacks =
      rig.pool({.memoryTypeIndex = host_type, .flags = linear, .blockSize = mib, .maxBlockCount = 2});
  refuse("no existing block", of_type(device_type, never_allocate));
  refuse("no size", {}, 0);
  refuse("impossible flags", {.requiredFlags = local | cached});
  refuse("no such type", of_type(20));
  refuse("no lazy memory", {.usage = VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED});
  refuse("coherent type", of_type(amd_type));
  refuse("coherent flags", {.requiredFlags = amd_coherent});
  refuse("dedicated but never allocate", {.flags = dedicated | never_allocate});
  refuse("dedicated in fixed blocks", in_pool(fixed, dedicated));
  refuse("more than a pool's block", in_pool(fixed), 2 * mib);

  refuse("upper in an ordinary pool", in_pool(fixed, upper));
  refuse("upper in several blocks", in_pool(stacks, upper));
  judge.same("past the heap's limit", rig.buffer(65 * mib, of_type(device_type)).result);
  judge.same("aligned, with no size", rig.aligned_buffer(buffer_info(0), {}, 256).result);
  judge.same("address without its flag",
             rig.buffer(kib, automatic(), VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT).result);
  judge.same("aligned, address without its flag",
             rig.aligned_buffer(buffer_info(kib, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT), {}, 256).result);
  for (const auto count : {&VkImageCreateInfo::mipLevels, &VkImageCreateInfo::arrayLayers}) {
    VkImageCreateInfo info = image_info(4, 4);
    info.*count = 0;
    judge.same("image with no mips or no layers", rig.image(info).result);
  }

  const VmaAllocationCreateInfo create = automatic();
  uint32_t type = 0;
  judge.same("automatic without a resource", rig.memory(kib, create).result);
  judge.same("find automatic without a resource", vmaFindMemoryTypeIndex(rig, UINT32_MAX, &create, &type));
  judge.same("corruption", vmaCheckCorruption(rig, UINT32_MAX));
  judge.same("corruption in a pool", vmaCheckPoolCorruption(rig, fixed));
  const VmaDefragmentationInfo defragment{.pool = stacks};
  VmaDefragmentationContext context = nullptr;
  judge.same("defragment a linear pool", vmaBeginDefragmentation(rig, &defragment, &context));
}

void refuse_pools(Judge& judge) {
  VmaRig rig({.profile = with_amd_coherent_memory(), .heap_limits = {64 * mib}});
  const auto refuse = [&](const std::string& what, const VmaPoolCreateInfo& info) {
    VmaPool pool = nullptr;
    judge.same("pool: " + what, vmaCreatePool(rig, &info, &pool));
    vmaDestroyPool(rig, pool);
  };
  refuse("no such type", {.memoryTypeIndex = 20});
  refuse("coherent type", {.memoryTypeIndex = amd_type});
  refuse("fewer at most than at least", {.blockSize = mib, .minBlockCount = 3, .maxBlockCount = 2});
  refuse("past the heap's limit", {.blockSize = 16 * mib, .minBlockCount = 5});
}

void refuse_aliases_and_binds(Judge& judge) {
  VmaRig rig({.options = {.api_version = VK_API_VERSION_1_0}});
  VmaAllocation memory = rig.memory(mib, {}, kib).allocation;
  Made made;
  const VkBufferCreateInfo empty_buffer = buffer_info(0);
  const VkBufferCreateInfo addressed = buffer_info(kib, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
  const VkImageCreateInfo empty_image = image_info(0, 0);
  judge.same("alias with no size", vmaCreateAliasingBuffer(rig, memory, &empty_buffer, &made.buffer));
  judge.same("alias with an address", vmaCreateAliasingBuffer(rig, memory, &addressed, &made.buffer));
  judge.same("alias with no extent", vmaCreateAliasingImage(rig, memory, &empty_image, &made.image));

  const VkBaseInStructure next{VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_DEVICE_GROUP_INFO};
  made = {.buffer = rig.unbound(buffer_info(kib)), .image = rig.unbound(image_info(4, 4))};
  judge.same("bind a buffer with a chain", vmaBindBufferMemory2(rig, memory, 0, made.buffer, &next));
  judge.same("bind an image with a chain", vmaBindImageMemory2(rig, memory, 0, made.image, &next));
  vmaDestroyBuffer(rig, made.buffer, nullptr);
  vmaDestroyImage(rig, made.image, nullptr);
}

void refuse_what_the_driver_refuses(Judge& judge) {
  for (const VkResult fault : {out_of_memory, VK_ERROR_OUT_OF_HOST_MEMORY, VK_ERROR_MEMORY_MAP_FAILED}) {
    for (const std::string_view call :
         {"vkCreateBuffer", "vkAllocateMemory", "vkMapMemory", "vkBindBufferMemory"}) {
      for (const VmaAllocationCreateFlags flags : {mapped, mapped | dedicated}) {
        VmaRig rig;
        rig.gpu.set_hook([&](std::string_view name) {
          if (name.starts_with(call)) rig.gpu.fail_call(1, fault);
        });
        judge.same(
            std::string(call) + " always gives " + std::to_string(fault) + ", flags " + std::to_string(flags),
            rig.buffer(kib, of_type(host_type, flags)).result);
        if (flags & dedicated) continue;
        VmaPool pool = rig.pool({.memoryTypeIndex = host_type, .blockSize = mib});
        judge.same("the same in a pool", rig.buffer(kib, in_pool(pool, flags)).result);
      }
    }
  }
}

void refuse_dedicated_where_required(Judge& judge) {
  VmaSetup setup;
  setup.profile.requires_dedicated = true;
  VmaRig rig(setup);
  judge.same("required dedicated, never allocate", rig.buffer(kib, automatic(never_allocate)).result);
  judge.same("required dedicated, fixed blocks",
             rig.buffer(kib, in_pool(rig.pool({.blockSize = mib}))).result);
}

}  // namespace

void refusals(Judge& judge) {
  const Assertions allowed;
  refuse_requests(judge);
  refuse_pools(judge);
  refuse_aliases_and_binds(judge);
  refuse_what_the_driver_refuses(judge);
  refuse_dedicated_where_required(judge);
}

}  // namespace pave::test
