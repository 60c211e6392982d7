#include "fake/images.h"

#include "fake/entry_points.h"
#include "fake/resources.h"

namespace pave::fake {
namespace {

constexpr VkImageUsageFlags attachments = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                          VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT |
                                          VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;
constexpr VkImageUsageFlags transient = VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT;

/// Of these aspects of one layer of a mip.
uint64_t layer_bytes(const Image& image, uint32_t mip, VkImageAspectFlags aspects) {
  const VkExtent3D blocks = image.format.blocks(mip_extent(image, mip));
  return uint64_t{blocks.width} * blocks.height * blocks.depth * image.samples *
         image.format.block_bytes(aspects);
}

uint64_t mip_offset(const Image& image, uint32_t mip) {
  uint64_t offset = 0;
  for (uint32_t earlier = 0; earlier < mip; ++earlier)
    offset += layer_bytes(image, earlier, image.format.aspects()) * image.layers;
  return offset;
}

bool is_cube(const VkImageCreateInfo& info) {
  return (info.flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) != 0;
}

bool check_kind(Gpu& gpu, const VkImageCreateInfo& info) {
  constexpr VkImageCreateFlags sparse = VK_IMAGE_CREATE_SPARSE_BINDING_BIT |
                                        VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT |
                                        VK_IMAGE_CREATE_SPARSE_ALIASED_BIT;
  return gpu.require(!(info.flags & sparse), "unmodelled", "sparse images are not modelled") &&
         gpu.require(!(info.flags & VK_IMAGE_CREATE_PROTECTED_BIT), "V7",
                     "a protected image needs a feature of its own") &&
         gpu.require(info.tiling == VK_IMAGE_TILING_OPTIMAL || info.tiling == VK_IMAGE_TILING_LINEAR,
                     "unmodelled", "tiling {} is not modelled", int{info.tiling}) &&
         gpu.require(info.usage != 0, "usage", "an image needs some usage") &&
         gpu.require(!(info.usage & transient) ||
                         ((info.usage & attachments) && !(info.usage & ~(attachments | transient))),
                     "usage", "a transient image must be an attachment and nothing else") &&
         gpu.require(info.initialLayout == VK_IMAGE_LAYOUT_UNDEFINED ||
                         info.initialLayout == VK_IMAGE_LAYOUT_PREINITIALIZED,
                     "layout", "an image cannot start in layout {}", int{info.initialLayout});
}

bool check_shape(Gpu& gpu, const VkImageCreateInfo& info, const Format& format) {
  const auto [width, height, depth] = info.extent;
  const auto samples = static_cast<uint32_t>(info.samples);
  const bool is_2d = info.imageType == VK_IMAGE_TYPE_2D;
  const bool is_3d = info.imageType == VK_IMAGE_TYPE_3D;
  const bool is_linear = info.tiling == VK_IMAGE_TILING_LINEAR;
  const auto most_mips = static_cast<uint32_t>(std::bit_width(std::max({width, height, depth})));
  return gpu.require(
             width > 0 && (is_2d || is_3d ? height > 0 : height == 1) && (is_3d ? depth > 0 : depth == 1),
             "usage", "an image of type {} cannot be {} by {} by {}", int{info.imageType}, width, height,
             depth) &&
         gpu.require(info.mipLevels > 0 && info.mipLevels <= most_mips, "usage",
                     "an image of this size has from 1 to {} mips, not {}", most_mips, info.mipLevels) &&
         gpu.require(is_3d ? info.arrayLayers == 1 : info.arrayLayers > 0, "usage",
                     "an image of type {} cannot have {} layers", int{info.imageType}, info.arrayLayers) &&
         gpu.require(!is_cube(info) || (is_2d && width == height && info.arrayLayers >= 6), "usage",
                     "a cube must be 2D and square, with six layers or more") &&
         gpu.require(std::has_single_bit(samples) && samples <= VK_SAMPLE_COUNT_64_BIT, "usage",
                     "an image cannot have {} samples", samples) &&
         gpu.require(samples == 1 || (is_2d && !is_cube(info) && !is_linear && info.mipLevels == 1), "usage",
                     "a multisampled image must be 2D and optimal, no cube, and have one mip") &&
         gpu.require(
             !is_linear || (is_2d && info.mipLevels == 1 && info.arrayLayers == 1 && format.color > 0), "H5",
             "linear tiling is dependable only for 2D colour images of one mip and one layer");
}

bool check_limits(Gpu& gpu, const VkImageCreateInfo& info) {
  const Profile& profile = gpu.profile;
  uint32_t limit = is_cube(info) ? profile.max_image_dimension_cube : profile.max_image_dimension_2d;
  if (info.imageType == VK_IMAGE_TYPE_1D) limit = profile.max_image_dimension_1d;
  if (info.imageType == VK_IMAGE_TYPE_3D) limit = profile.max_image_dimension_3d;
  const uint32_t longest = std::max({info.extent.width, info.extent.height, info.extent.depth});
  return gpu.require(longest <= limit, "limit",
                     "a side of {} texels passes this kind of image's maxImageDimension ({})", longest,
                     limit) &&
         gpu.require(info.arrayLayers <= profile.max_image_array_layers, "limit",
                     "{} layers pass maxImageArrayLayers ({})", info.arrayLayers,
                     profile.max_image_array_layers);
}

/// The image that this would create. Empty, and a breach, if it is invalid.
std::optional<Image> describe(Gpu& gpu, const VkImageCreateInfo& info) {
  constexpr auto external_type = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO;
  gpu.check_struct(&info, VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                   {external_type, VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO});
  const auto* external = find_next<VkExternalMemoryImageCreateInfo>(&info, external_type);
  const VkExternalMemoryHandleTypeFlags external_types = external ? external->handleTypes : 0;
  const std::optional<Format> format = find_format(info.format);
  gpu.require(format.has_value(), info.format == VK_FORMAT_UNDEFINED ? "usage" : "unmodelled",
              "there are no images of format {}", int{info.format});
  if (!format || !check_kind(gpu, info) || !check_shape(gpu, info, *format) || !check_limits(gpu, info) ||
      !check_sharing(gpu, info.sharingMode, info.queueFamilyIndexCount, info.pQueueFamilyIndices) ||
      !gpu.require_enabled(!external || gpu.api_version >= VK_API_VERSION_1_1, "Vulkan 1.1") ||
      !gpu.require(!external_types || info.initialLayout == VK_IMAGE_LAYOUT_UNDEFINED, "V9",
                   "an external image must start in the undefined layout"))
    return std::nullopt;

  Image image;
  image.usage = info.usage;
  image.is_image = true;
  image.is_optimal = info.tiling == VK_IMAGE_TILING_OPTIMAL;
  image.external_types = external_types;
  image.format = *format;
  image.extent = info.extent;
  image.mips = info.mipLevels;
  image.layers = info.arrayLayers;
  image.samples = info.samples;
  image.initial_layout = info.initialLayout;
  image.size = mip_offset(image, image.mips);
  const Profile& profile = gpu.profile;
  image.requirements = {round_up(image.size, profile.image_alignment), profile.image_alignment,
                        usable_types(gpu, info.usage & transient) & profile.image_type_bits};
  return image;
}

VKAPI_ATTR VkResult VKAPI_CALL create_image(VkDevice device, const VkImageCreateInfo* info,
                                            const VkAllocationCallbacks* callbacks, VkImage* out) {
  const Call gpu(device, "vkCreateImage");
  std::optional<Image> image = describe(*gpu, *info);
  if (!image) return refused;
  if (const VkResult fault = gpu->fault()) return fault;
  *out = handle_of(gpu->images.create(callbacks, std::move(*image)));
  return VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL destroy_image(VkDevice device, VkImage handle,
                                         const VkAllocationCallbacks* callbacks) {
  const Call gpu(device, "vkDestroyImage");
  Image* image = gpu->destroy(gpu->images, handle, callbacks);
  if (!image) return;
  release_resource(*gpu, *image);
  image->states.clear();
}

VKAPI_ATTR void VKAPI_CALL get_requirements(VkDevice device, VkImage handle, VkMemoryRequirements* out) {
  const Call gpu(device, "vkGetImageMemoryRequirements");
  if (const Image* image = gpu->find(gpu->images, handle)) *out = image->requirements;
}

VKAPI_ATTR void VKAPI_CALL get_requirements2(VkDevice device, const VkImageMemoryRequirementsInfo2* info,
                                             VkMemoryRequirements2* out) {
  const Call gpu(device, "vkGetImageMemoryRequirements2");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2);
  write_requirements(*gpu, gpu->find(gpu->images, info->image), out);
}

VKAPI_ATTR VkResult VKAPI_CALL bind_image_memory(VkDevice device, VkImage image, VkDeviceMemory memory,
                                                 VkDeviceSize offset) {
  const Call gpu(device, "vkBindImageMemory");
  return bind_memory(*gpu, gpu->find(gpu->images, image), memory, offset);
}

VKAPI_ATTR void VKAPI_CALL predict_requirements(VkDevice device, const VkDeviceImageMemoryRequirements* info,
                                                VkMemoryRequirements2* out) {
  const Call gpu(device, "vkGetDeviceImageMemoryRequirements");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_DEVICE_IMAGE_MEMORY_REQUIREMENTS);
  const std::optional<Image> image = describe(*gpu, *info->pCreateInfo);
  write_requirements(*gpu, image ? &*image : nullptr, out);
}

VKAPI_ATTR VkResult VKAPI_CALL bind_image_memory2(VkDevice device, uint32_t count,
                                                  const VkBindImageMemoryInfo* infos) {
  const Call gpu(device, "vkBindImageMemory2");
  if (!gpu->require(count == 1, "unmodelled", "only one bind to a call is modelled")) return refused;
  gpu->check_struct(infos, VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO,
                    {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_DEVICE_GROUP_INFO});
  return bind_memory(*gpu, gpu->find(gpu->images, infos->image), infos->memory, infos->memoryOffset);
}

}  // namespace

Image* find_bound_image(Gpu& gpu, VkImage handle) {
  Image* image = gpu.find(gpu.images, handle);
  return image && check_usable(gpu, *image) ? image : nullptr;
}

bool check_subresources(Gpu& gpu, const Image& image, uint32_t mip, uint32_t mips, uint32_t layer,
                        uint32_t layers) {
  return gpu.require(
      fits(mip, mips, image.mips) && fits(layer, layers, image.layers), "bounds",
      "{} mips from {} and {} layers from {} must be non-empty and inside {}, which has {} and {}", mips, mip,
      layers, layer, image, image.mips, image.layers);
}

bool check_one_aspect(Gpu& gpu, const Image& image, VkImageAspectFlags aspect) {
  return gpu.require(std::has_single_bit(aspect) && (aspect & image.format.aspects()), "usage",
                     "aspect mask {} must name exactly one aspect of {}", aspect, image);
}

VkExtent3D mip_extent(const Image& image, uint32_t mip) {
  const auto shrink = [mip](uint32_t length) { return std::max(length >> mip, 1U); };
  return {shrink(image.extent.width), shrink(image.extent.height), shrink(image.extent.depth)};
}

Slice slice_of(Image& image, Subresource subresource, VkImageAspectFlags aspects) {
  const auto [mip, layer] = subresource;
  uint64_t begin = mip_offset(image, mip) + layer * layer_bytes(image, mip, image.format.aspects());
  if (aspects == VK_IMAGE_ASPECT_STENCIL_BIT) begin += layer_bytes(image, mip, VK_IMAGE_ASPECT_DEPTH_BIT);
  return {&image, {begin, begin + layer_bytes(image, mip, aspects)}, subresource};
}

std::vector<EntryPoint> image_entry_points() {
  return {
      {PAVE_FAKE_ENTRY(vkCreateImage, create_image)},
      {PAVE_FAKE_ENTRY(vkDestroyImage, destroy_image)},
      {PAVE_FAKE_ENTRY(vkGetImageMemoryRequirements, get_requirements)},
      {PAVE_FAKE_ENTRY(vkGetImageMemoryRequirements2, get_requirements2), VK_API_VERSION_1_1,
       &Features::dedicated_allocation},
      {PAVE_FAKE_ENTRY(vkBindImageMemory, bind_image_memory)},
      {PAVE_FAKE_ENTRY(vkGetDeviceImageMemoryRequirements, predict_requirements), VK_API_VERSION_1_3,
       &Features::maintenance4},
      {PAVE_FAKE_ENTRY(vkBindImageMemory2, bind_image_memory2), VK_API_VERSION_1_1, &Features::bind_memory2},
  };
}

}  // namespace pave::fake
