# The library needs Vulkan's headers and no loader, which FindVulkan would insist on.
if(NOT TARGET Vulkan::Headers)
  find_path(Vulkan_INCLUDE_DIR vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include Include)
  if(NOT Vulkan_INCLUDE_DIR)
    message(FATAL_ERROR "vulkan/vulkan_core.h was not found. Install the Vulkan headers (1.3.239 or newer), "
      "or set Vulkan_INCLUDE_DIR, or set PAVE_VULKAN=OFF.")
  endif()
  add_library(Vulkan::Headers INTERFACE IMPORTED)
  target_include_directories(Vulkan::Headers INTERFACE ${Vulkan_INCLUDE_DIR})
endif()
