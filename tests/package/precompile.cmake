# Included after Pave's project(). Half of an unoptimised build would go on parsing these headers.
function(pave_precompile)
  foreach(target IN ITEMS pave_core pave_vulkan pave_d3d12 pave_harness_vulkan pave_harness_d3d12)
    if(TARGET ${target})
      target_precompile_headers(${target} PRIVATE <algorithm> <atomic> <chrono> <functional> <memory> <mutex> <optional>
        <thread> <variant> <pave/allocator.h>)
    endif()
  endforeach()
endfunction()
# With MSVC the header would become an object, whose symbols a DLL would export too.
if(NOT MSVC)
  cmake_language(DEFER CALL pave_precompile)
endif()
