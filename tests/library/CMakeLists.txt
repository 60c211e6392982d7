# The library through its public headers, on the strict fake devices. The scenarios in this folder are compiled
# once for each API. Each API's folder has its part of the rig, and the tests that concern it alone.
add_custom_target(test_threads)
set(analysed ${CMAKE_EXPORT_COMPILE_COMMANDS})

# pave_add_scenarios(api LIBRARIES...): the programs test_<api> and test_<api>_threads.
function(pave_add_scenarios api)
  add_library(pave_${api}_native STATIC ${api}/native.cpp ${api}/passes.cpp)
  target_include_directories(pave_${api}_native PUBLIC ${api})
  target_link_libraries(pave_${api}_native PUBLIC pave::${api} ${ARGN})

  add_library(pave_${api}_rig STATIC graph.cpp graph_rig.cpp rig.cpp)
  target_link_libraries(pave_${api}_rig PUBLIC pave_${api}_native GTest::gmock)

  file(GLOB scenarios CONFIGURE_DEPENDS *_test.cpp)
  list(FILTER scenarios EXCLUDE REGEX "/threads_test.cpp$")
  add_library(pave_${api}_scenarios OBJECT ${scenarios})
  target_link_libraries(pave_${api}_scenarios PUBLIC pave_${api}_rig pave_scene)

  file(GLOB own_tests CONFIGURE_DEPENDS ${api}/*_test.cpp)
  pave_add_test(${api} SOURCES ${own_tests} $<TARGET_OBJECTS:pave_${api}_scenarios>
    LIBRARIES pave_${api}_rig pave_scene LABEL library PREFIX ${api}.)
  pave_add_test(${api}_threads SOURCES threads_test.cpp LIBRARIES pave_${api}_rig LABEL threads PREFIX ${api}.)
  add_dependencies(test_threads test_${api}_threads)

  foreach(part IN ITEMS native rig scenarios)
    pave_configure(pave_${api}_${part})
  endforeach()
  pave_skip_optimising(pave_${api}_scenarios)

  # One API's compile of the shared files is enough to analyse.
  set_target_properties(pave_${api}_rig pave_${api}_scenarios test_${api}_threads
    PROPERTIES EXPORT_COMPILE_COMMANDS "${analysed}")
  set(analysed OFF PARENT_SCOPE)
endfunction()

if(PAVE_VULKAN)
  pave_add_scenarios(vulkan pave_fake)
  target_compile_definitions(pave_vulkan_native PUBLIC VK_NO_PROTOTYPES)
endif()
if(PAVE_D3D12)
  pave_add_scenarios(d3d12 pave_fake_d3d12)
endif()
