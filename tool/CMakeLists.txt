find_package(fmt REQUIRED)
find_package(Vulkan REQUIRED)

# Device set-up and the streaming scene, which the examples, tests and benchmarks share with the program.
add_library(pave_harness STATIC
  gpu/device.cpp
  gpu/example.cpp
  gpu/frame_loop.cpp
  gpu/kernel.cpp
  scene/script.cpp
  scene/vulkan_renderer.cpp)
pave_configure(pave_harness)
pave_add_shaders(pave_harness scene/instances.comp)
target_include_directories(pave_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pave_harness PUBLIC pave::vulkan Vulkan::Vulkan fmt::fmt)

if(PAVE_TOOL)
  find_package(CLI11 REQUIRED)
  find_package(nlohmann_json REQUIRED)
  add_executable(pave demo.cpp demo_view.cpp info.cpp main.cpp)
  pave_configure(pave)
  target_compile_definitions(pave PRIVATE PAVE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(pave PRIVATE pave_harness CLI11::CLI11 nlohmann_json::nlohmann_json)
endif()
