find_package(fmt REQUIRED)
find_package(Vulkan REQUIRED)

# The streaming scene, which knows no graphics API.
add_library(pave_scene STATIC scene/script.cpp)
pave_configure(pave_scene)
target_include_directories(pave_scene PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pave_scene PUBLIC pave::core)

# Device set-up and the scene's renderer, which the examples, tests and benchmarks share with the program.
add_library(pave_harness STATIC
  gpu/canvas.cpp
  gpu/device.cpp
  gpu/frame_loop.cpp
  gpu/kernel.cpp
  gpu/painter.cpp
  scene/vulkan_renderer.cpp)
pave_configure(pave_harness)
pave_add_shaders(pave_harness scene/instances.comp)
target_link_libraries(pave_harness PUBLIC pave_scene pave::vulkan Vulkan::Vulkan fmt::fmt)

if(PAVE_EXAMPLES)
  find_package(CLI11 REQUIRED)
  add_library(pave_example_runner STATIC gpu/example.cpp)
  pave_configure(pave_example_runner)
  target_link_libraries(pave_example_runner PUBLIC pave_harness PRIVATE CLI11::CLI11)
endif()

if(PAVE_TOOL)
  find_package(CLI11 REQUIRED)
  find_package(nlohmann_json REQUIRED)
  add_executable(pave demo.cpp demo_view.cpp info.cpp main.cpp)
  pave_configure(pave)
  target_compile_definitions(pave PRIVATE PAVE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(pave PRIVATE pave_harness CLI11::CLI11 nlohmann_json::nlohmann_json)
endif()
