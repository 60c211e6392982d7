#pragma once

#include <pave/vulkan.h>

#include <vector>

#include "round_trip.h"

/// The first device that has sparse buffers, with one queue for both copies and binds.
class Device {
 public:
  static constexpr uint32_t api_version = VK_API_VERSION_1_2;

  Device() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = api_version};
    const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                        .pApplicationInfo = &application};
    if (vkCreateInstance(&instance, nullptr, &desc_.instance) != VK_SUCCESS)
      skip("there is no Vulkan driver");
    choose();
    create();
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() {
    vkDestroyCommandPool(desc_.device, pool_, nullptr);
    vkDestroyDevice(desc_.device, nullptr);
    vkDestroyInstance(desc_.instance, nullptr);
  }

  [[nodiscard]] const pave::vk::AllocatorDesc& desc() const { return desc_; }

  VkCommandBuffer begin() {
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkResetCommandPool(desc_.device, pool_, 0));
    check(vkBeginCommandBuffer(commands_, &info));
    return commands_;
  }

  void submit_and_wait() {
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
    check(vkEndCommandBuffer(commands_));
    check(vkQueueSubmit(desc_.sparse_queue.queue, 1, &info, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(desc_.sparse_queue.queue));
  }

 private:
  static void check(VkResult result) { expect(result == VK_SUCCESS, "Vulkan's calls succeed"); }

  void choose() {
    uint32_t count = 0;
    vkEnumeratePhysicalDevices(desc_.instance, &count, nullptr);
    std::vector<VkPhysicalDevice> devices(count);
    vkEnumeratePhysicalDevices(desc_.instance, &count, devices.data());
    for (VkPhysicalDevice device : devices) {
      if (!pave::vk::recommend(desc_.instance, device, api_version).value().sparse_family) continue;
      vkGetPhysicalDeviceQueueFamilyProperties(device, &count, nullptr);
      std::vector<VkQueueFamilyProperties> families(count);
      vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families.data());
      constexpr VkQueueFlags wanted = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_SPARSE_BINDING_BIT;
      for (uint32_t family = 0; family < count; ++family) {
        if ((families[family].queueFlags & wanted) != wanted) continue;
        desc_.physical_device = device;
        desc_.sparse_queue.family = family;
        return;
      }
    }
    skip("no Vulkan device has sparse buffers");
  }

  void create() {
    const uint32_t family = desc_.sparse_queue.family;
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = family,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    const VkPhysicalDeviceFeatures features{.sparseBinding = VK_TRUE, .sparseResidencyBuffer = VK_TRUE};
    const VkPhysicalDeviceVulkan12Features newer{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = VK_TRUE};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &newer,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .pEnabledFeatures = &features};
    check(vkCreateDevice(desc_.physical_device, &info, nullptr, &desc_.device));
    desc_.enabled = pave::vk::Features::from(info, api_version);
    vkGetDeviceQueue(desc_.device, family, 0, &desc_.sparse_queue.queue);

    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = family};
    check(vkCreateCommandPool(desc_.device, &pool, nullptr, &pool_));
    const VkCommandBufferAllocateInfo commands{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               .commandPool = pool_,
                                               .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(desc_.device, &commands, &commands_));
  }

  pave::vk::AllocatorDesc desc_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
};
