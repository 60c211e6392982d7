# The generated files are the pages themselves, which lint leaves alone.
set(CMAKE_UNITY_BUILD OFF)
include(snippets.cmake)
pave_extract_snippets()

function(pave_add_docs_test name)
  add_test(NAME Docs.${name} COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name}
    ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.cmake)
  set_tests_properties(Docs.${name} PROPERTIES LABELS docs TIMEOUT 600 SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

pave_add_docs_test(links)

if(PAVE_D3D12)
  pave_compile_snippets(direct3d12 pave::d3d12)
endif()
if(NOT PAVE_VULKAN)
  return()
endif()

list(REMOVE_ITEM vulkan_sources first_program_0.cpp)
pave_compile_snippets(vulkan pave::vulkan)

find_path(PAVE_VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma)
if(PAVE_VMA_INCLUDE_DIR)
  pave_compile_snippets(vma pave::vulkan)
  target_include_directories(pave_vma_snippets SYSTEM PRIVATE ${PAVE_VMA_INCLUDE_DIR})
else()
  message(STATUS "vk_mem_alloc.h not found: the manual's blocks that call VMA are not compiled")
endif()

find_package(Vulkan REQUIRED)
add_executable(first_program first_program_0.cpp)
pave_configure(first_program)
pave_skip_optimising(first_program)
target_link_libraries(first_program PRIVATE pave::vulkan Vulkan::Vulkan)
if(NOT CMAKE_CROSSCOMPILING)
  pave_add_docs_test(first_program -DPROGRAM=$<TARGET_FILE:first_program> -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER})
endif()
