#include "fake/entry_points.h"

#include "fake/gpu.h"

namespace pave::fake {
namespace {

PFN_vkVoidFunction look_up(const Gpu& gpu, const std::vector<EntryPoint>& entry_points,
                           std::string_view name) {
  const bool by_extension = name.ends_with("KHR");
  if (by_extension) name.remove_suffix(3);
  for (const EntryPoint& entry : entry_points) {
    if (entry.name != name) continue;
    // The application enables an extension only where its version lacks the feature.
    const bool core = gpu.api_version >= entry.core_since;
    const bool extension = !core && entry.extension && gpu.enabled.*entry.extension;
    return (by_extension ? extension : core) ? entry.function : nullptr;
  }
  return nullptr;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_proc_addr(VkDevice device, const char* name) {
  static const std::vector<EntryPoint> entry_points = [] {
    std::vector<EntryPoint> all{{PAVE_FAKE_ENTRY(vkGetDeviceProcAddr, get_device_proc_addr)}};
    for (const auto& some : {memory_entry_points(), mapping_entry_points(), buffer_entry_points(),
                             image_entry_points(), semaphore_entry_points(), sparse_entry_points(),
                             command_entry_points(), image_command_entry_points()})
      all.insert(all.end(), some.begin(), some.end());
    return all;
  }();
  return look_up(*from_handle(device).gpu, entry_points, name);
}

}  // namespace

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL Device::get_instance_proc_addr(VkInstance instance,
                                                                        const char* name) {
  static const std::vector<EntryPoint> entry_points = physical_device_entry_points();
  if (!instance) return nullptr;
  Gpu& gpu = *from_handle(instance).gpu;
  const PFN_vkVoidFunction function = look_up(gpu, entry_points, name);
  return function ? function : get_device_proc_addr(to_handle<VkDevice>(gpu), name);
}

}  // namespace pave::fake
