find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_executable(pave-bench array.cpp binning.cpp defragment.cpp main.cpp memory.cpp planner.cpp ranges.cpp report.cpp
  ring.cpp scene.cpp streaming.cpp transfers.cpp)
target_include_directories(pave-bench PRIVATE ${PROJECT_SOURCE_DIR}/examples)
pave_configure(pave-bench)
file(GLOB shaders CONFIGURE_DEPENDS *.comp ../examples/binning/*.comp ../examples/streaming/*.comp)
pave_add_shaders(pave-bench ${shaders})
target_link_libraries(pave-bench PRIVATE
  pave_harness_vulkan pave_plan CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)
set(PAVE_LIFETIMES ${PROJECT_SOURCE_DIR}/../shared/data/lifetimes CACHE PATH
  "A folder of CSV files from the challenging set of google/minimalloc")
set_source_files_properties(planner.cpp PROPERTIES COMPILE_DEFINITIONS PAVE_LIFETIMES="${PAVE_LIFETIMES}")

# The peer is optional: without it, the rows that need it are reported as skipped.
find_path(PAVE_VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma)
if(PAVE_VMA_INCLUDE_DIR)
  add_library(pave_bench_vma OBJECT vma.cpp)
  target_compile_features(pave_bench_vma PRIVATE cxx_std_20)
  target_include_directories(pave_bench_vma SYSTEM PUBLIC ${PAVE_VMA_INCLUDE_DIR})
  target_link_libraries(pave_bench_vma PUBLIC Vulkan::Headers)
  target_compile_definitions(pave_bench_vma PRIVATE NDEBUG PUBLIC VMA_STATIC_VULKAN_FUNCTIONS=0 PAVE_HAS_VMA)
  target_link_libraries(pave-bench PRIVATE pave_bench_vma)
  target_sources(pave-bench PRIVATE pave_vma.cpp)
else()
  message(STATUS "vk_mem_alloc.h not found: pave-bench will skip the comparisons with VMA")
endif()
