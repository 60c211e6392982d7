# The generated files are the pages themselves, which lint leaves alone.
set(CMAKE_UNITY_BUILD OFF)

# Compiles every C++ block of some pages, each as the body of a function that sees <name>_prelude.h.
function(pave_compile_pages name library)
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} "-DPAGES=${ARGN}" -DPRELUDE=${name}_prelude.h -DOUTPUT=${name}.cpp
      -P ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake
    DEPENDS ${ARGN} extract.cmake VERBATIM)
  add_library(pave_${name}_snippets OBJECT ${name}.cpp)
  target_include_directories(pave_${name}_snippets PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(pave_${name}_snippets PRIVATE ${library})
  if(NOT MSVC)
    target_compile_options(pave_${name}_snippets PRIVATE -Werror=unused-result)
  endif()
endfunction()

set(direct3d_page ${PROJECT_SOURCE_DIR}/docs/direct3d12.md)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
list(REMOVE_ITEM pages ${direct3d_page})
if(PAVE_VULKAN)
  pave_compile_pages(vulkan pave::vulkan ${pages})
endif()
if(PAVE_D3D12)
  pave_compile_pages(direct3d12 pave::d3d12 ${direct3d_page})
endif()
