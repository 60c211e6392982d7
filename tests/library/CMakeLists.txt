# The library through its public headers, on the strict fake device.
add_library(pave_rig STATIC rig.cpp)
pave_configure(pave_rig)
target_link_libraries(pave_rig PUBLIC pave::vulkan pave_fake GTest::gmock)
target_compile_definitions(pave_rig PUBLIC VK_NO_PROTOTYPES)

pave_add_test(library
  SOURCES
    allocator_test.cpp
    arena_test.cpp
    backing_choice_test.cpp
    budget_test.cpp
    failure_test.cpp
    frames_test.cpp
    host_access_test.cpp
    memory_types_test.cpp
    pool_test.cpp
    pressure_test.cpp
    resources_test.cpp
    ring_test.cpp
    scene_test.cpp
    schedule_test.cpp
    sparse_buffer_test.cpp
    transfer_test.cpp
  LIBRARIES pave_rig pave_scene)

pave_add_test(threads SOURCES threads_test.cpp LIBRARIES pave_rig)
