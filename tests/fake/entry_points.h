// The loader's part: which functions exist, and under which names. Each file lists those that it defines.

#pragma once

#include <vulkan/vulkan_core.h>

#include <string_view>
#include <vector>

#include "fake/device.h"

namespace pave::fake {

struct EntryPoint {
  std::string_view name;
  PFN_vkVoidFunction function = nullptr;
  uint32_t core_since = VK_API_VERSION_1_0;
  bool Features::* extension = nullptr;  ///< Provides it before that version, with "KHR" after its name.
};

/// The first two members of an `EntryPoint`, with the function's signature checked against Vulkan's.
#define PAVE_FAKE_ENTRY(name, function) #name, reinterpret_cast<PFN_vkVoidFunction>(PFN_##name{function})

std::vector<EntryPoint> physical_device_entry_points();
std::vector<EntryPoint> memory_entry_points();
std::vector<EntryPoint> mapping_entry_points();
std::vector<EntryPoint> buffer_entry_points();
std::vector<EntryPoint> image_entry_points();
std::vector<EntryPoint> semaphore_entry_points();
std::vector<EntryPoint> sparse_entry_points();
std::vector<EntryPoint> command_entry_points();
std::vector<EntryPoint> image_command_entry_points();

}  // namespace pave::fake
