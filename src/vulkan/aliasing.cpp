#include "vulkan/aliasing.h"

#include <cstring>

#include "vulkan/creation.h"
#include "vulkan/formats.h"

namespace pave::vk {

Result<> prepare_alias(core::Context& context, const ResourceInfo& info, core::AliasMember& member) {
  const auto* image = std::get_if<VkImageCreateInfo>(&info);
  const auto* buffer = std::get_if<VkBufferCreateInfo>(&info);
  PAVE_TRY(image ? check_image(device_of(context), *image, {})
                 : check_buffer(context, *buffer, usage_of(*buffer), {}));
  if (image ? image->flags & VK_IMAGE_CREATE_PROTECTED_BIT : buffer->flags & VK_BUFFER_CREATE_PROTECTED_BIT)
    return Error(ErrorCode::unsupported, "a protected resource cannot be an alias");
  const Result<Needs> needs = image ? create_unbound(context, *image) : create_unbound(context, *buffer);
  PAVE_TRY(needs);
  member.object = needs->demand.object;
  member.needs = {needs->demand.needed_size, needs->demand.alignment, needs->type_bits};
  member.is_optimal = needs->demand.tiling != core::Request::Tiling::linear;
  member.must_be_alone = needs->dedication == core::Request::Dedication::required;
  if (image && (image->usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT)) member.intent = Intent::transient;
  return {};
}

Result<> bind_alias(const core::Context& context, const ResourceInfo& info, core::AliasMember& member,
                    const core::Block& block) {
  const Device& device = device_of(context);
  const auto memory = core::from_handle<VkDeviceMemory>(block.memory.handle);
  const auto* buffer_info = std::get_if<VkBufferCreateInfo>(&info);
  if (!buffer_info) {
    const auto image = core::from_handle<VkImage>(member.object.handle);
    return check("vkBindImageMemory",
                 device.vk.vkBindImageMemory(device.handle, image, memory, member.offset));
  }
  const auto buffer = core::from_handle<VkBuffer>(member.object.handle);
  PAVE_TRY(check("vkBindBufferMemory",
                 device.vk.vkBindBufferMemory(device.handle, buffer, memory, member.offset)));
  member.address = device.address_of(buffer, usage_of(*buffer_info));
  return {};
}

}  // namespace pave::vk

namespace pave::core {
namespace {

using Native = Aliasing<vk::Api>;

const void* chain_of(const vk::ResourceInfo& info) {
  return std::visit([](const auto& native) { return native.pNext; }, info);
}

/// Calls `visit(type, link)` for each struct of a chain.
template <class Visit>
void for_each_link(const void* link, Visit visit) {
  while (link) {
    VkBaseInStructure header;
    std::memcpy(&header, link, sizeof header);
    visit(header.sType, link);
    link = header.pNext;
  }
}

/// Returns whether it knows the struct. Any other could change unseen.
bool identify_link(VkStructureType type, const void* link, DeclarationKey& key) {
  key.add(type);
  if (type == VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO) {
    const auto* list = static_cast<const VkImageFormatListCreateInfo*>(link);
    key.add_list(std::span(list->pViewFormats, list->viewFormatCount));
  } else if (type == VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO) {
    key.add(static_cast<const VkImageStencilUsageCreateInfo*>(link)->stencilUsage);
  } else if (type == vk::Usage2::type) {
    key.add(static_cast<const vk::Usage2*>(link)->usage);
  } else {
    return false;
  }
  return true;
}

Result<> check_transient(const vk::Transient& resource) {
  Result<> known;
  DeclarationKey unused(std::span<const uint64_t>{});
  for_each_link(chain_of(resource.info), [&](VkStructureType type, const void* link) {
    if (identify_link(type, link, unused)) return;
    known = Error(ErrorCode::unsupported, "a transient resource cannot have a struct of type {} in its pNext",
                  static_cast<uint32_t>(type));
  });
  if (!known || resource.persistent) return known;
  if (resource.first_use.stages == 0 || resource.last_use.stages == 0)
    return Error(ErrorCode::invalid_argument, "the stages of a use cannot be 0");
  const auto* image = std::get_if<VkImageCreateInfo>(&resource.info);
  if (!image) return {};
  if (resource.layout == VK_IMAGE_LAYOUT_UNDEFINED || resource.layout == VK_IMAGE_LAYOUT_PREINITIALIZED)
    return Error(ErrorCode::invalid_argument, "a transient image needs the layout of its first pass");
  const bool is_for_one_aspect = resource.layout >= VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL &&
                                 resource.layout <= VK_IMAGE_LAYOUT_STENCIL_READ_ONLY_OPTIMAL;
  if (!is_for_one_aspect || is_power_of_two(vk::aspects_of(image->format))) return {};
  return Error(
      ErrorCode::invalid_argument,
      "an image with depth and stencil needs a layout for both, such as DEPTH_STENCIL_ATTACHMENT_OPTIMAL");
}

}  // namespace

void Native::identify(const vk::Transient& resource, DeclarationKey& key) {
  key.add(resource.info.index());
  if (const auto* image = std::get_if<VkImageCreateInfo>(&resource.info)) {
    key.add(image->imageType, image->format, image->extent.width, image->extent.height, image->extent.depth,
            image->mipLevels, image->arrayLayers, image->samples, image->tiling, image->initialLayout);
  } else {
    key.add(std::get_if<VkBufferCreateInfo>(&resource.info)->size);
  }
  const auto add_common = [&](const auto& info) {
    const bool is_concurrent = info.sharingMode == VK_SHARING_MODE_CONCURRENT;
    key.add(info.flags, info.usage, info.sharingMode);
    key.add_list(std::span(info.pQueueFamilyIndices, is_concurrent ? info.queueFamilyIndexCount : 0));
  };
  std::visit(add_common, resource.info);
  for_each_link(chain_of(resource.info),
                [&](VkStructureType type, const void* link) { identify_link(type, link, key); });
  key.add(VK_STRUCTURE_TYPE_MAX_ENUM);
}

void Native::describe_uses(const vk::Transient& resource, DeclarationKey& key) {
  key.add(resource.layout, resource.first_use.stages, resource.first_use.access, resource.last_use.stages,
          resource.last_use.access);
}

Result<> Native::check(const Context& /*context*/, std::span<const vk::Transient> resources) {
  for (size_t index = 0; index < resources.size(); ++index) {
    if (const Result<> valid = check_transient(resources[index]); !valid)
      return about_resource(index, valid.error());
  }
  return {};
}

// Vulkan has no barrier for aliasing. A global one covers the old resources, whatever they were, and each
// image starts from the undefined layout, in a transition that waits for their readers too.
Result<> Native::Activations::build(const AliasLayout& layout, std::span<const vk::Transient> resources,
                                    const TransientOptions& /*options*/) {
  PAVE_TRY(table.reserve(resources.size()));
  PAVE_TRY(images.reserve(resources.size(), "the barriers of a transient set"));
  layout.for_each_pass([&](uint32_t pass, std::span<const uint32_t> indices) {
    const VkImageMemoryBarrier* const first = images.end();
    Scope from;
    Scope to;
    for (const uint32_t index : indices) {
      const AliasMember& member = layout.members[index];
      const vk::Transient& resource = resources[index];
      // Another queue's stages may not exist on this one. The caller's wait is what orders them.
      constexpr Scope anything{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT};
      const Scope previous = member.follows_other_queue ? anything : member.previous_uses;
      from |= previous;
      to |= {resource.first_use.stages, resource.first_use.access};
      const auto* image = std::get_if<VkImageCreateInfo>(&resource.info);
      if (!image) continue;
      images.push_back(
          {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
           .srcAccessMask = previous.access,
           .dstAccessMask = resource.first_use.access,
           .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
           .newLayout = resource.layout,
           .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
           .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
           .image = from_handle<VkImage>(member.object.handle),
           .subresourceRange = {vk::aspects_of(image->format), 0, image->mipLevels, 0, image->arrayLayers}});
    }
    table.add(pass, {from.stages,
                     to.stages,
                     {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, from.access, to.access},
                     {first, std::as_const(images).end()}});
  });
  return {};
}

Result<> Native::record(const Context& context, Handle commands, const vk::Activation& activation) {
  const auto& [from, to, memory, images] = activation;
  vk::device_of(context).vk.vkCmdPipelineBarrier(from_handle<VkCommandBuffer>(commands), from, to, 0, 1,
                                                 &memory, 0, nullptr, static_cast<uint32_t>(images.size()),
                                                 images.data());
  return {};
}

}  // namespace pave::core
