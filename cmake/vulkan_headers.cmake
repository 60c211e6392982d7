# The target Vulkan::Headers, with no loader, which FindVulkan would insist on. It is not defined if they are not found.
if(NOT TARGET Vulkan::Headers)
  find_path(Vulkan_INCLUDE_DIR vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include Include)
  if(Vulkan_INCLUDE_DIR)
    add_library(Vulkan::Headers INTERFACE IMPORTED)
    target_include_directories(Vulkan::Headers INTERFACE ${Vulkan_INCLUDE_DIR})
  endif()
endif()
