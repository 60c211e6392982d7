#include "vulkan/moving.h"

#include "vulkan/creation.h"
#include "vulkan/formats.h"

template class pave::BasicMove<pave::vk::Api>;

namespace pave::vk {
namespace {

using BufferRecipe = Recipe<VkBufferCreateInfo>;
using ImageRecipe = Recipe<VkImageCreateInfo>;

/// Refuses any other struct.
Result<> check_chain(const void* next, int32_t known) {
  for (ChainHeader header{}; next; next = header.next) {
    header = header_of(next);
    if (header.type == known) continue;
    return Error(ErrorCode::unsupported, "a movable resource cannot have the struct of type {} in its pNext",
                 header.type);
  }
  return {};
}

template <class Info>
Recipe<Info> plain_recipe(const Info& info) {
  Recipe<Info> recipe{info};
  for (uint32_t i = 0; info.sharingMode == VK_SHARING_MODE_CONCURRENT && i < info.queueFamilyIndexCount; ++i)
    recipe.families |= uint64_t{1} << info.pQueueFamilyIndices[i] % max_queue_families;
  recipe.info.pNext = nullptr;
  recipe.info.pQueueFamilyIndices = nullptr;
  recipe.info.queueFamilyIndexCount = 0;
  return recipe;
}

/// Creates the resource from its info, whose chain is back in place, and binds it.
template <class Info, class Bind>
Result<core::Object> place_again(const core::Context& context, Recipe<Info>& recipe, const core::Lease& place,
                                 const char* function, Bind bind) {
  uint32_t families[max_queue_families];
  for (uint32_t family = 0; family < max_queue_families; ++family) {
    if (recipe.families >> family & 1) families[recipe.info.queueFamilyIndexCount++] = family;
  }
  Info info = recipe.info;
  info.pQueueFamilyIndices = families;
  // The same info is promised the same requirements.
  const Result<Needs> needs = create_unbound(context, info);
  PAVE_TRY(needs);
  const core::Object object = needs->demand.object;
  const VkResult bound =
      bind(object.handle, core::from_handle<VkDeviceMemory>(place.block->block.memory.handle));
  if (bound == VK_SUCCESS) return object;
  context.backend.destroy(object);
  return driver_error(function, bound);
}

}  // namespace

Result<BufferRecipe> recipe_of(const VkBufferCreateInfo& info) {
  PAVE_TRY(check_chain(info.pNext, Usage2::type));
  BufferRecipe recipe = plain_recipe(info);
  if (!has_usage2(info)) return recipe;
  recipe.chained_usage = usage_of(info);
  if ((recipe.chained_usage & copy_usage) == copy_usage) return recipe;
  return Error(ErrorCode::invalid_argument,
               "a movable buffer needs both transfer usages, which Pave cannot add to a "
               "VkBufferUsageFlags2CreateInfo");
}

Result<ImageRecipe> recipe_of(const VkImageCreateInfo& info) {
  constexpr auto list_type = VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO;
  PAVE_TRY(check_chain(info.pNext, list_type));
  ImageRecipe recipe = plain_recipe(info);
  if (!(info.usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT))
    recipe.info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  const auto* list = find_in_chain<VkImageFormatListCreateInfo>(info.pNext, list_type);
  if (!list) return recipe;
  if (list->viewFormatCount > ImageRecipe::max_view_formats) {
    return Error(ErrorCode::limit_exceeded, "a movable image has at most {} view formats, not {}",
                 ImageRecipe::max_view_formats, list->viewFormatCount);
  }
  std::copy_n(list->pViewFormats, recipe.view_format_count = list->viewFormatCount, recipe.view_formats);
  return recipe;
}

}  // namespace pave::vk

namespace pave::core {

using VulkanMoving = Moving<vk::Api>;

Result<Replacement> VulkanMoving::place_buffer(const Context& context, const Movable& movable,
                                               const Lease& place) {
  const vk::Device& device = vk::device_of(context);
  auto recipe = movable.recipe<vk::BufferRecipe>();
  const struct {
    int32_t type;
    const void* next;
    uint64_t usage;
  } usage2{vk::Usage2::type, nullptr, recipe.chained_usage};
  if (recipe.chained_usage != 0) recipe.info.pNext = &usage2;
  const auto bind = [&](Handle buffer, VkDeviceMemory memory) {
    return device.vk.vkBindBufferMemory(device.handle, from_handle<VkBuffer>(buffer), memory, place.offset);
  };
  return vk::place_again(context, recipe, place, "vkBindBufferMemory", bind).transform([&](Object object) {
    const uint64_t usage = recipe.chained_usage != 0 ? recipe.chained_usage : recipe.info.usage;
    return Replacement{object, device.address_of(from_handle<VkBuffer>(object.handle), usage)};
  });
}

Result<Replacement> VulkanMoving::place_image(const Context& context, const Movable& movable,
                                              const Lease& place, std::optional<VkImageLayout> /*start*/) {
  const vk::Device& device = vk::device_of(context);
  auto recipe = movable.recipe<vk::ImageRecipe>();
  const VkImageFormatListCreateInfo list{VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, nullptr,
                                         recipe.view_format_count, recipe.view_formats};
  if (list.viewFormatCount > 0) recipe.info.pNext = &list;
  const auto bind = [&](Handle image, VkDeviceMemory memory) {
    return device.vk.vkBindImageMemory(device.handle, from_handle<VkImage>(image), memory, place.offset);
  };
  return vk::place_again(context, recipe, place, "vkBindImageMemory", bind).transform([](Object object) {
    return Replacement{object};
  });
}

vk::Buffer VulkanMoving::buffer_like(const vk::Buffer& old, const Lease& lease, uint64_t address) {
  const Handle buffer = lease.object != 0 ? lease.object : lease.block->buffer.handle;
  return {lease, from_handle<VkBuffer>(buffer), address, old.usage(), old.intent()};
}

vk::Image VulkanMoving::image_like(const Movable& movable, const Lease& lease, bool /*is_copied*/) {
  return {lease, movable.recipe<vk::ImageRecipe>().info};
}

Result<> VulkanMoving::check_image_copy(const Context& /*context*/, Commands /*commands*/,
                                        const vk::Image& image, VkImageLayout layout) {
  const VkImageCreateInfo info = image.lease().label->movable->recipe<vk::ImageRecipe>().info;
  if (info.usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT)
    return Error(ErrorCode::invalid_argument,
                 "a transient attachment cannot be copied: give the undefined layout");
  if (layout == VK_IMAGE_LAYOUT_PREINITIALIZED || layout == VK_IMAGE_LAYOUT_MAX_ENUM)
    return Error(ErrorCode::invalid_argument, "a replacement cannot be left in the layout {}",
                 static_cast<uint32_t>(layout));
  const VkImageAspectFlags aspects = vk::aspects_of(info.format);
  if (vk::texel_block(info.format, aspects & (0 - aspects)).bytes > 0) return {};
  return Error(ErrorCode::unsupported, "moves do not know the format {}: use replace, and copy it yourself",
               static_cast<uint32_t>(info.format));
}

void VulkanMoving::record_image_copy(Context& context, Commands commands, const Movable& movable,
                                     Handle source, Handle target, VkImageLayout layout) {
  const VkImageCreateInfo info = movable.recipe<vk::ImageRecipe>().info;
  const VkImageAspectFlags aspects = vk::aspects_of(info.format);
  const TexelLayout all{.first = {.layers = info.arrayLayers}, .mip_count = info.mipLevels};
  const auto state = static_cast<uint32_t>(layout);
  const ImageUse from{source, all, aspects, aspects, state, state};
  const ImageUse to{target, all, aspects, aspects, VK_IMAGE_LAYOUT_UNDEFINED, state};

  VkImageCopy regions[32];
  for (uint32_t mip = 0; mip < info.mipLevels; ++mip) {
    const VkImageSubresourceLayers layers{aspects, mip, 0, info.arrayLayers};
    const auto side = [&](uint32_t largest) { return std::max(largest >> mip, 1u); };
    regions[mip] = {
        layers, {}, layers, {}, {side(info.extent.width), side(info.extent.height), side(info.extent.depth)}};
  }
  Backend& backend = context.backend;
  backend.record_image_before_copies(commands.list, from, Direction::to_host, true);
  backend.record_image_before_copies(commands.list, to, Direction::to_device, true);
  vk::device_of(context).vk.vkCmdCopyImage(from_handle<VkCommandBuffer>(commands.list),
                                           from_handle<VkImage>(source), VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                                           from_handle<VkImage>(target), VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
                                           info.mipLevels, regions);
  backend.record_image_after_copies(commands.list, to, Direction::to_device, true);
}

}  // namespace pave::core
