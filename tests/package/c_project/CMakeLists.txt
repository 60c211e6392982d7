# An outside project in C alone, and the ways in which its targets may come by pave::vma.
cmake_minimum_required(VERSION 3.22)
project(c_project LANGUAGES C)
find_package(pave REQUIRED COMPONENTS vma)

# It links no Vulkan loader, so these definitions have to reach the source of pave::vma.
add_library(wrapper INTERFACE)
target_include_directories(wrapper SYSTEM INTERFACE ${VMA_HEADERS})
target_compile_definitions(wrapper INTERFACE VMA_STATIC_VULKAN_FUNCTIONS=0 VMA_DYNAMIC_VULKAN_FUNCTIONS=1)
target_link_libraries(wrapper INTERFACE pave::vma)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
add_executable(in_c main.c)
target_link_libraries(in_c PRIVATE wrapper)

# These are never built. The test reads their lists of sources, and each name says whether that of pave::vma is one.
function(describe name type)
  add_library(${name} ${type} EXCLUDE_FROM_ALL main.c)
  target_link_libraries(${name} ${ARGN})
  file(GENERATE OUTPUT sources/${name} CONTENT "$<TARGET_PROPERTY:${name},SOURCES>")
endfunction()

describe(inherits_from_a_later_target SHARED PRIVATE compiles_as_public)
describe(compiles_as_public STATIC PUBLIC $<BUILD_INTERFACE:pave::vma>)
describe(inherits_and_passes_on STATIC PUBLIC compiles_as_public)
describe(inherits_at_second_hand SHARED PRIVATE inherits_and_passes_on)
describe(inherits_though_it_asks_too SHARED PRIVATE pave::vma compiles_as_public)
describe(compiles_through_a_wrapper OBJECT PUBLIC wrapper)
add_library(an::alias ALIAS compiles_through_a_wrapper)
describe(inherits_through_an_alias SHARED PRIVATE an::alias)
describe(compiles_as_private STATIC PRIVATE pave::vma)
describe(sees_nothing SHARED PRIVATE compiles_as_private)
describe(only_passes_it_on STATIC INTERFACE pave::vma)
describe(compiles_what_was_passed_on SHARED PRIVATE only_passes_it_on)
describe(compiles_by_choice SHARED PRIVATE compiles_as_public)
set_target_properties(compiles_by_choice PROPERTIES PAVE_VMA_INHERITED OFF)
