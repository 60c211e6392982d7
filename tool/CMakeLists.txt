# The tests of Direct3D 12 do without it, so that they can be cross-compiled with GoogleTest alone.
if(PAVE_VULKAN OR PAVE_TOOL OR PAVE_EXAMPLES)
  find_package(fmt REQUIRED)
endif()

# The streaming scene, which knows no graphics API.
add_library(pave_scene STATIC scene/script.cpp)
pave_configure(pave_scene)
target_include_directories(pave_scene PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pave_scene PUBLIC pave::core)

# Device set-up, which the examples, tests and benchmarks share with the program: a library for each API, and
# pave_harness for all that are built.
add_library(pave_harness INTERFACE)
function(pave_add_harness api)
  add_library(pave_harness_${api} STATIC ${ARGN})
  pave_configure(pave_harness_${api})
  target_link_libraries(pave_harness_${api} PUBLIC pave_harness_common pave::${api})
  target_link_libraries(pave_harness INTERFACE pave_harness_${api})
endfunction()

add_library(pave_harness_common INTERFACE)
pave_add_shaders(pave_harness_common gpu/pattern.comp scene/instances.comp)
target_link_libraries(pave_harness_common INTERFACE pave_scene)
target_compile_options(pave_harness_common INTERFACE $<$<CXX_COMPILER_ID:MSVC>:/utf-8>)

if(PAVE_VULKAN)
  find_package(Vulkan REQUIRED)
  pave_add_harness(vulkan
    gpu/vulkan/canvas.cpp
    gpu/vulkan/device.cpp
    gpu/vulkan/frame_loop.cpp
    gpu/vulkan/graph_renderer.cpp
    gpu/vulkan/harness.cpp
    gpu/vulkan/kernel.cpp
    gpu/vulkan/painter.cpp
    gpu/vulkan/ray_tracer.cpp)
  target_link_libraries(pave_harness_vulkan PUBLIC Vulkan::Vulkan fmt::fmt)
endif()

if(PAVE_D3D12 AND PAVE_D3D12_LIBRARY)
  pave_add_harness(d3d12
    gpu/direct3d/canvas.cpp
    gpu/direct3d/device.cpp
    gpu/direct3d/frame_loop.cpp
    gpu/direct3d/graph_renderer.cpp
    gpu/direct3d/harness.cpp
    gpu/direct3d/kernel.cpp
    gpu/direct3d/painter.cpp
    gpu/direct3d/pipelines.cpp
    gpu/direct3d/platform.cpp)
  target_link_libraries(pave_harness_d3d12 PUBLIC ${PAVE_D3D12_LIBRARY} $<$<BOOL:${WIN32}>:dxgi>)
  if(PAVE_D3D12_LIBRARY MATCHES vkd3d-utils)
    target_compile_definitions(pave_harness_d3d12 PRIVATE PAVE_VKD3D)
  endif()
elseif(NOT PAVE_VULKAN)
  message(FATAL_ERROR "The program, examples and tests need PAVE_VULKAN=ON, or PAVE_D3D12=ON and a PAVE_D3D12_LIBRARY.")
elseif(PAVE_D3D12)
  message(STATUS "PAVE_D3D12_LIBRARY was not found: the program and the examples will run only on Vulkan")
endif()
target_compile_definitions(pave_harness INTERFACE
  PAVE_HAS_VULKAN=$<TARGET_EXISTS:pave_harness_vulkan> PAVE_HAS_D3D12=$<TARGET_EXISTS:pave_harness_d3d12>)

if(PAVE_EXAMPLES)
  find_package(CLI11 REQUIRED)
  add_library(pave_example_runner STATIC gpu/example.cpp)
  pave_configure(pave_example_runner)
  target_link_libraries(pave_example_runner PUBLIC pave_harness fmt::fmt PRIVATE CLI11::CLI11)
endif()

if(PAVE_TOOL OR PAVE_BENCH)
  find_package(nlohmann_json REQUIRED)
  add_subdirectory(io)
  add_subdirectory(plan)
endif()

if(PAVE_TOOL)
  find_package(CLI11 REQUIRED)
  add_subdirectory(report)
  add_executable(pave demo.cpp demo_view.cpp info.cpp main.cpp plan/command.cpp report/command.cpp
    $<$<TARGET_EXISTS:pave_harness_d3d12>:survey_direct3d.cpp>
    $<$<TARGET_EXISTS:pave_harness_vulkan>:survey_vulkan.cpp>)
  pave_configure(pave)
  target_compile_definitions(pave PRIVATE PAVE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(pave PRIVATE pave_harness pave_plan pave_report CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
endif()
