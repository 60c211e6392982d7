#include "gpu/vulkan/device.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <tuple>

namespace pave::tool::vulkan {
namespace {

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";
constexpr const char* no_driver =
    "no Vulkan driver was found: install your GPU's, or Mesa's lavapipe (mesa-vulkan-drivers) to run on the "
    "CPU";

VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                          VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                          const VkDebugUtilsMessengerCallbackDataEXT* message, void* count) {
  ++*static_cast<std::atomic<uint32_t>*>(count);
  fmt::print(stderr, "validation: {}\n", message->pMessage);
  return VK_FALSE;
}

Adapter describe(VkInstance instance, VkPhysicalDevice handle, uint32_t index, uint32_t api_version) {
  Adapter adapter{.index = index, .handle = handle};
  vkGetPhysicalDeviceProperties(handle, &adapter.properties);
  adapter.advice = unwrap(vk::recommend(instance, handle, api_version));
  if (std::min(api_version, adapter.properties.apiVersion) >= VK_API_VERSION_1_2) {
    VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
    vkGetPhysicalDeviceProperties2(handle, &properties);
    adapter.driver = driver.driverInfo;
  }
  return adapter;
}

auto merit(const Adapter& adapter) {
  const vk::Features& features = adapter.advice.features;
  const bool discrete = adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  return std::tuple(features.buffer_device_address && features.timeline_semaphore, !adapter.is_cpu(),
                    features.sparse_buffers, discrete);
}

/// Vulkan promises a family with both wherever there is graphics at all.
uint32_t work_family(const Adapter& adapter, std::span<const VkQueueFamilyProperties> families) {
  constexpr VkQueueFlags compute = VK_QUEUE_COMPUTE_BIT;
  for (const VkQueueFlags wanted : {compute | VK_QUEUE_GRAPHICS_BIT, compute}) {
    for (uint32_t i = 0; i < families.size(); ++i) {
      if ((families[i].queueFlags & wanted) == wanted) return i;
    }
  }
  throw std::runtime_error(adapter.name() + " has no compute queue");
}

std::vector<const char*> extensions_to_enable(const Adapter& adapter) {
  std::vector<const char*> names(adapter.advice.extensions().begin(), adapter.advice.extensions().end());
  if (std::min(adapter.advice.features.api_version, adapter.properties.apiVersion) < VK_API_VERSION_1_1)
    return names;

  for (const char* name :
       {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME}) {
    if (adapter.offers(name)) names.push_back(name);
  }
  return names;
}

}  // namespace

void check(VkResult result, const char* function) {
  if (result >= VK_SUCCESS) return;
  const char* cause = result == VK_ERROR_DEVICE_LOST            ? ": the device is lost"
                      : result == VK_ERROR_OUT_OF_DEVICE_MEMORY ? ": out of device memory"
                      : result == VK_ERROR_OUT_OF_HOST_MEMORY   ? ": out of host memory"
                                                                : "";
  throw std::runtime_error(
      fmt::format("{} failed with VkResult {}{}", function, static_cast<int>(result), cause));
}

std::string Adapter::name() const {
  const std::string_view device = properties.deviceName;
  return driver.empty() ? std::string(device) : fmt::format("{}, driver {}", device, driver);
}

bool Adapter::offers(std::string_view extension) const {
  uint32_t count = 0;
  check(vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, nullptr),
        "vkEnumerateDeviceExtensionProperties");
  std::vector<VkExtensionProperties> offered(count);
  check(vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, offered.data()),
        "vkEnumerateDeviceExtensionProperties");
  return std::ranges::any_of(offered, [&](const auto& each) { return each.extensionName == extension; });
}

Instance::Instance(const InstanceOptions& options) {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "pave",
                                      .apiVersion = options.api_version};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};

  const char* const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                    VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  const auto synchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT checks{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1,
                                       &synchronisation};
  if (options.validate) {
    if (!can_validate())
      throw std::runtime_error(fmt::format("the layer {} is not installed", validation_layer));
    info.pNext = &checks;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &validation_layer;
    info.enabledExtensionCount = 2;
    info.ppEnabledExtensionNames = extensions;
  }
  VkInstance instance = VK_NULL_HANDLE;
  const VkResult created = vkCreateInstance(&info, nullptr, &instance);
  if (created == VK_ERROR_INCOMPATIBLE_DRIVER) throw std::runtime_error(no_driver);
  check(created, "vkCreateInstance");
  handle_.reset(instance);

  if (options.validate) {
    const VkDebugUtilsMessengerCreateInfoEXT messenger{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType =
            VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = on_message,
        .pUserData = &message_count_};
    const auto create = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT"));
    check(create(instance, &messenger, nullptr, &handle_.get_deleter().messenger),
          "vkCreateDebugUtilsMessengerEXT");
  }

  uint32_t count = 0;
  if (vkEnumeratePhysicalDevices(instance, &count, nullptr) != VK_SUCCESS || count == 0)
    throw std::runtime_error(no_driver);
  std::vector<VkPhysicalDevice> handles(count);
  check(vkEnumeratePhysicalDevices(instance, &count, handles.data()), "vkEnumeratePhysicalDevices");
  for (uint32_t i = 0; i < count; ++i)
    adapters_.push_back(describe(instance, handles[i], i, options.api_version));
}

void Instance::Destroy::operator()(VkInstance instance) const {
  if (messenger) {
    reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT"))(instance, messenger, nullptr);
  }
  vkDestroyInstance(instance, nullptr);
}

bool Instance::can_validate() {
  uint32_t count = 0;
  check(vkEnumerateInstanceLayerProperties(&count, nullptr), "vkEnumerateInstanceLayerProperties");
  std::vector<VkLayerProperties> layers(count);
  check(vkEnumerateInstanceLayerProperties(&count, layers.data()), "vkEnumerateInstanceLayerProperties");
  return std::ranges::any_of(
      layers, [](const auto& layer) { return std::string_view(layer.layerName) == validation_layer; });
}

const Adapter& Instance::choose(std::optional<uint32_t> index) const {
  if (!index) return *std::ranges::max_element(adapters_, {}, merit);
  if (*index < adapters_.size()) return adapters_[*index];
  std::string message = fmt::format("there is no device {}. The devices are:", *index);
  for (const Adapter& adapter : adapters_)
    message += fmt::format("\n  {}: {}", adapter.index, adapter.name());
  throw std::runtime_error(message);
}

void Instance::check_messages() const {
  if (message_count() > 0)
    throw std::runtime_error(fmt::format("the validation layer gave {} message(s)", message_count()));
}

Device::Device(const Instance& instance, const Adapter& adapter, const DeviceExtras& extras)
    : adapter_(adapter), extensions_(extensions_to_enable(adapter)) {
  extensions_.insert(extensions_.end(), extras.extensions.begin(), extras.extensions.end());
  uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count, families.data());
  family_ = work_family(adapter, families);
  has_graphics_ = (families[family_].queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;

  const vk::Recommendation& advice = adapter.advice;
  const float priorities[] = {1, 1};
  std::vector<VkDeviceQueueCreateInfo> queues = {
      {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family_, 1, priorities}};
  if (advice.sparse_family == family_) {
    queues[0].queueCount = std::min(families[family_].queueCount, 2u);
  } else if (advice.sparse_family) {
    queues.push_back(
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, *advice.sparse_family, 1, priorities});
  }

  VkPhysicalDeviceFeatures offered;
  vkGetPhysicalDeviceFeatures(adapter.handle, &offered);
  VkPhysicalDeviceFeatures features{.textureCompressionETC2 = offered.textureCompressionETC2,
                                    .textureCompressionASTC_LDR = offered.textureCompressionASTC_LDR,
                                    .textureCompressionBC = offered.textureCompressionBC};
  features.sparseBinding = features.sparseResidencyBuffer = advice.features.sparse_buffers;
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .pNext = extras.features,
                          .queueCreateInfoCount = static_cast<uint32_t>(queues.size()),
                          .pQueueCreateInfos = queues.data(),
                          .enabledExtensionCount = static_cast<uint32_t>(extensions_.size()),
                          .ppEnabledExtensionNames = extensions_.data(),
                          .pEnabledFeatures = &features};
  VkPhysicalDeviceTimelineSemaphoreFeatures timeline{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
  VkPhysicalDeviceBufferDeviceAddressFeatures address{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES, nullptr, VK_TRUE};
  if (advice.features.timeline_semaphore)
    timeline.pNext = const_cast<void*>(std::exchange(info.pNext, &timeline));
  if (advice.features.buffer_device_address)
    address.pNext = const_cast<void*>(std::exchange(info.pNext, &address));
  VkPhysicalDeviceMemoryPriorityFeaturesEXT priority{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT, nullptr, VK_TRUE};
  if (advice.features.memory_priority)
    priority.pNext = const_cast<void*>(std::exchange(info.pNext, &priority));
  check(vkCreateDevice(adapter.handle, &info, nullptr, &desc_.device), "vkCreateDevice");

  desc_.instance = instance.handle();
  desc_.physical_device = adapter.handle;
  desc_.enabled = vk::Features::from(info, advice.features.api_version);
  vkGetDeviceQueue(desc_.device, family_, 0, &queue_);
  if (advice.sparse_family) {
    desc_.sparse_queue.family = *advice.sparse_family;
    vkGetDeviceQueue(desc_.device, *advice.sparse_family, queues.back().queueCount - 1,
                     &desc_.sparse_queue.queue);
  }
}

Device::~Device() { vkDestroyDevice(desc_.device, nullptr); }

bool Device::has_extension(std::string_view name) const {
  return std::ranges::find(extensions_, name) != extensions_.end();
}

}  // namespace pave::tool::vulkan
