# Configures the project of docs/first-program.md in an empty folder. Then it runs PROGRAM, which is that page's, under the
# validation layer where there is one, and compares its output with the page's.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/pages.cmake)
set(page ${ROOT}/docs/first-program.md)

# Building it too would only compile the library once more, as tests/package does.
pave_read_blocks(project ${page} cmake)
pave_read_blocks(source ${page} cpp)
file(REMOVE_RECURSE ${WORK})
file(WRITE ${WORK}/CMakeLists.txt "${project_0}")
file(WRITE ${WORK}/main.cpp "${source_0}")
file(COPY ${ROOT}/CMakeLists.txt ${ROOT}/cmake ${ROOT}/include ${ROOT}/src DESTINATION ${WORK}/pave)
execute_process(COMMAND ${CMAKE_COMMAND} -S . -B build -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${COMPILER}
  WORKING_DIRECTORY ${WORK} COMMAND_ERROR_IS_FATAL ANY)

# Drivers leak, and are unloaded before the leak check could tell whose memory that is.
set(ENV{ASAN_OPTIONS} detect_leaks=0)
set(ENV{VK_LOADER_LAYERS_ENABLE} VK_LAYER_KHRONOS_validation)
set(ENV{VK_KHRONOS_VALIDATION_VALIDATE_SYNC} true)
execute_process(COMMAND ${PROGRAM} RESULT_VARIABLE code OUTPUT_VARIABLE out ERROR_VARIABLE err)
if(err MATCHES "failed: (vkCreateInstance|vkEnumerate|there is a Vulkan device)" AND NOT DEFINED ENV{PAVE_REQUIRE_DRIVERS})
  message("SKIPPED: ${err}")
  return()
endif()

pave_read_blocks(output ${page} text)
set(expected "${output_0}")
# Blocks go back a few in each frame, so there the figures of the last frames differ.
if(out MATCHES "^backing: blocks\n")
  string(REPLACE "backing: sparse" "backing: blocks" expected "${expected}")
  foreach(text IN ITEMS out expected)
    string(REGEX REPLACE "(frame  9:[^\n]*retiring)[^\n]*" "\\1" ${text} "${${text}}")
  endforeach()
endif()
if(NOT code EQUAL 0 OR NOT out STREQUAL expected OR err MATCHES "pave|Validation")
  message(FATAL_ERROR "Expected:\n${expected}\nExit code: ${code}\n${out}\n${err}")
endif()
