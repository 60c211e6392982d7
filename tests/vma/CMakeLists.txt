# pave::vma against VMA's documentation, and against VMA itself. The client's tests are compiled once and
# linked twice: passing on VMA shows that they read the documentation rightly.
find_path(PAVE_VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma)
if(NOT PAVE_VMA_INCLUDE_DIR)
  message(STATUS "vk_mem_alloc.h not found: the tests of pave::vma are skipped")
  add_test(NAME vma COMMAND ${CMAKE_COMMAND} -E echo "skipped: vk_mem_alloc.h was not found")
  set_tests_properties(vma PROPERTIES LABELS vma SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# What either implementation is compiled with. There is no loader here to link to.
add_library(pave_vma_settings INTERFACE)
target_include_directories(pave_vma_settings SYSTEM INTERFACE ${PAVE_VMA_INCLUDE_DIR})
target_link_libraries(pave_vma_settings INTERFACE Vulkan::Headers)
target_compile_features(pave_vma_settings INTERFACE cxx_std_20)
target_compile_definitions(pave_vma_settings INTERFACE VMA_STATIC_VULKAN_FUNCTIONS=0)
set(record_assertions $<IF:$<CXX_COMPILER_ID:MSVC>,/FI,-include>${CMAKE_CURRENT_SOURCE_DIR}/assertions.h)

add_library(pave_vma_rig STATIC
  assertions.cpp books.cpp judge.cpp refusals.cpp request.cpp rig.cpp scenarios.cpp virtual_rig.cpp workload.cpp)
target_link_libraries(pave_vma_rig PUBLIC pave_vma_settings pave_fake pave::core GTest::gmock)

file(GLOB client_tests CONFIGURE_DEPENDS client/*_test.cpp)
add_library(pave_vma_client OBJECT ${client_tests})
target_link_libraries(pave_vma_client PUBLIC pave_vma_rig nlohmann_json::nlohmann_json Threads::Threads)

add_library(pave_vma_threads OBJECT threads_test.cpp)
target_link_libraries(pave_vma_threads PUBLIC pave_vma_rig Threads::Threads)

foreach(target IN ITEMS pave_vma_rig pave_vma_client pave_vma_threads)
  pave_configure(${target})
  pave_skip_optimising(${target})
endforeach()

add_library(pave_vma_peer OBJECT peer.cpp)
target_link_libraries(pave_vma_peer PUBLIC pave_vma_settings)
target_compile_options(pave_vma_peer PRIVATE ${record_assertions})
pave_skip_optimising(pave_vma_peer)
pave_add_test(vma_peer LIBRARIES pave_vma_client pave_vma_threads pave_vma_peer LABEL vma PREFIX vma_peer.)

add_executable(vma_outcomes outcomes.cpp)
pave_configure(vma_outcomes)
target_link_libraries(vma_outcomes PRIVATE pave_vma_peer pave_vma_rig)

add_library(pave_vma_linked OBJECT not_peer.cpp)
target_link_libraries(pave_vma_linked PUBLIC pave_vma_settings PRIVATE pave::vma)
target_compile_options(pave_vma_linked PRIVATE ${record_assertions})
pave_configure(pave_vma_linked)
pave_skip_optimising(pave_vma_linked)

file(GLOB own_tests CONFIGURE_DEPENDS pave/*_test.cpp)
pave_add_test(vma SOURCES ${own_tests} LIBRARIES pave_vma_client pave_vma_linked pave::vulkan PREFIX vma.)
add_dependencies(test_vma vma_outcomes)
target_include_directories(test_vma PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(test_vma PRIVATE
  PAVE_OUTCOMES_PROGRAM="$<TARGET_FILE:vma_outcomes>"
  PAVE_OUTCOMES_FOLDER="${CMAKE_CURRENT_BINARY_DIR}"
  PAVE_IMPLEMENTATION_FOLDER="${PROJECT_SOURCE_DIR}/include/pave/vma")

pave_add_test(vma_threads LIBRARIES pave_vma_threads pave_vma_linked pave::vulkan LABEL threads PREFIX vma.)
add_dependencies(test_threads test_vma_threads)

# The functions of the header, whatever #if they are under.
set(header ${PAVE_VMA_INCLUDE_DIR}/vk_mem_alloc.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} header_text)
string(REGEX MATCHALL "VMA_CALL_POST[ \t\r\n]+vma[A-Za-z0-9]+" functions "${header_text}")
list(TRANSFORM functions REPLACE "^.*(vma[A-Za-z0-9]+)$" "PAVE_FUNCTION(\\1)\n")
list(REMOVE_DUPLICATES functions)
list(JOIN functions "" functions)
file(CONFIGURE OUTPUT functions.inc CONTENT "${functions}")
set_source_files_properties(pave/functions_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The other way in: the implementation's header, after macros of the user's own.
pave_add_test(vma_debug SOURCES debug/implementation.cpp debug/macros_test.cpp debug/misuse_test.cpp not_peer.cpp
  LIBRARIES pave_vma_rig pave::vulkan LABEL vma PREFIX vma_debug.)
set_source_files_properties(debug/implementation.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
