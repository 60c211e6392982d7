# Fails if a folder includes what the architecture forbids it. Run as: cmake -P cmake/check_layers.cmake
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

function(forbid folder pattern)
  file(GLOB_RECURSE files ${root}/${folder}/*.h ${root}/${folder}/*.cpp)
  foreach(file IN LISTS files)
    file(STRINGS ${file} lines REGEX "^#include [<\"](${pattern})")
    if(lines)
      message(SEND_ERROR "${file} may not have: ${lines}")
    endif()
  endforeach()
endfunction()

forbid(src/algorithms "memory/|vulkan/|pave/vulkan")
forbid(src/memory "vulkan/|pave/vulkan")
foreach(folder include tool examples)
  forbid(${folder} "algorithms/|memory/|vulkan/[^v]")
endforeach()
