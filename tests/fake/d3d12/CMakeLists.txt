add_library(pave_fake_d3d12 STATIC
  adapter.cpp
  aliasing.cpp
  com.cpp
  com_device.cpp
  device.cpp
  execution.cpp
  formats.cpp
  heaps.cpp
  inspection.cpp
  lists.cpp
  mapping.cpp
  passes.cpp
  profile.cpp
  queues.cpp
  resources.cpp
  scopes.cpp
  shape.cpp
  states.cpp
  texture_barriers.cpp
  texture_copies.cpp
  tiles.cpp)
pave_configure(pave_fake_d3d12)
target_include_directories(pave_fake_d3d12 PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Of the library it takes only headers, and the calling convention.
target_link_libraries(pave_fake_d3d12 PUBLIC pave_fake_common pave::d3d12)

pave_add_test(fake_d3d12
  SOURCES
    tests/aliasing_test.cpp
    tests/commands_test.cpp
    tests/objects_test.cpp
    tests/queues_test.cpp
  LIBRARIES pave_fake_d3d12 Threads::Threads
  LABEL fake)
