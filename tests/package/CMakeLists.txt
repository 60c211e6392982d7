# Builds outside programs against Pave in each way that it can be had. This folder is also a project of its own, which
# needs nothing built first: cmake -S tests/package -B build-package && ctest --test-dir build-package
cmake_minimum_required(VERSION 3.22)
if(NOT PROJECT_NAME)
  project(pave_package_tests LANGUAGES CXX)
  option(PAVE_VULKAN "Test pave::vulkan and pave::vma" ON)
  option(PAVE_D3D12 "Test pave::d3d12" ON)
  option(PAVE_TOOL "Test the installed program, and the packages of CPack" ON)
  enable_testing()
endif()

set(apis "")
if(PAVE_VULKAN)
  list(APPEND apis vulkan)
  find_path(PAVE_VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma)
endif()
if(PAVE_D3D12 AND NOT PAVE_D3D12_LIBRARY MATCHES NOTFOUND)
  list(APPEND apis d3d12)
endif()

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
string(REGEX REPLACE "/$" "" root ${root})
configure_file(settings.cmake.in settings.cmake @ONLY)

# The library is compiled twice in all: once to be installed, and once inside an outside project. The tests of each
# `tree` configure it afresh in turn and keep its objects, which are the same for static and shared libraries. They
# finish with one API before the next, since a build forgets the objects of a target that is gone.
function(pave_add_package_test name tree script)
  add_test(NAME Package.${name} COMMAND ${CMAKE_COMMAND} -DSETTINGS=${CMAKE_CURRENT_BINARY_DIR}/settings.cmake ${ARGN}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
  set_tests_properties(Package.${name} PROPERTIES LABELS package TIMEOUT 1800 SKIP_REGULAR_EXPRESSION "SKIPPED:"
    RESOURCE_LOCK package_${tree} DEPENDS "${last_${tree}}")
  set(last_${tree} Package.${name} PARENT_SCOPE)
endfunction()

foreach(api IN LISTS apis)
  foreach(linkage IN ITEMS static shared)
    set(case -DAPI=${api} -DLINKAGE=${linkage})
    pave_add_package_test(installed.${api}.${linkage} installed installed_test ${case})
    foreach(way IN ITEMS FetchContent add_subdirectory)
      pave_add_package_test(${way}.${api}.${linkage} vendored vendored_test ${case} -DWAY=${way})
    endforeach()
  endforeach()
  if(PAVE_TOOL AND NOT TEST Package.program)
    pave_add_package_test(program installed program_test)
  endif()
endforeach()

# Gives lint the flags of the outside programs.
function(pave_describe_to_lint library)
  string(REPLACE pave:: pave_consumer_ target ${library})
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  pave_configure(${target})
  target_link_libraries(${target} PRIVATE ${library})
endfunction()
if(TARGET pave::d3d12)
  pave_describe_to_lint(pave::d3d12 consumer/d3d12.cpp)
endif()
if(TARGET pave::vulkan)
  pave_describe_to_lint(pave::vulkan consumer/behind_vma.cpp consumer/vulkan.cpp)
  if(PAVE_VMA_INCLUDE_DIR)
    target_sources(pave_consumer_vulkan PRIVATE consumer/engine.cpp)
    target_include_directories(pave_consumer_vulkan SYSTEM PRIVATE ${PAVE_VMA_INCLUDE_DIR})
  endif()
endif()
