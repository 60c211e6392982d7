find_package(Threads REQUIRED)

add_subdirectory(common)
if(PAVE_D3D12)
  add_subdirectory(d3d12)
endif()
if(NOT PAVE_VULKAN)
  return()
endif()

find_package(nlohmann_json REQUIRED)

add_library(pave_fake STATIC
  aliasing.cpp
  buffers.cpp
  commands.cpp
  contents.cpp
  device.cpp
  entry_points.cpp
  execution.cpp
  formats.cpp
  gpu.cpp
  image_commands.cpp
  images.cpp
  mapping.cpp
  memory.cpp
  order.cpp
  physical_device.cpp
  profile.cpp
  queues.cpp
  reports.cpp
  resources.cpp
  semaphores.cpp
  sparse.cpp
  stages.cpp)
pave_configure(pave_fake)
target_link_libraries(pave_fake
  PUBLIC pave_fake_common Vulkan::Headers
  PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(reports.cpp PROPERTIES
  COMPILE_DEFINITIONS PAVE_DEVICE_REPORTS="${PROJECT_SOURCE_DIR}/../shared/data/devices.json")

pave_add_test(fake
  SOURCES
    tests/aliasing_test.cpp
    tests/commands_test.cpp
    tests/device_test.cpp
    tests/extensions_test.cpp
    tests/host_access_test.cpp
    tests/image_commands_test.cpp
    tests/objects_test.cpp
    tests/queues_test.cpp
    tests/resources_test.cpp
    tests/sparse_test.cpp
  LIBRARIES pave_fake Threads::Threads)
