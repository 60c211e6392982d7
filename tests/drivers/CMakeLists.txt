# Tests on real drivers: on each Vulkan driver that is installed, under the validation layer, and on the Direct3D 12
# runtime that is linked. A test that finds no driver to run on is skipped, or fails if PAVE_REQUIRE_DRIVERS is set.
add_library(pave_driver_shaders INTERFACE)
pave_add_shaders(pave_driver_shaders words.comp direct3d/echo.comp)

add_test(NAME Dxbc.a_stale_shader_is_noticed COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
  -DWORK=${CMAKE_CURRENT_BINARY_DIR}/dxbc -P ${CMAKE_CURRENT_SOURCE_DIR}/dxbc_test.cmake)
set_tests_properties(Dxbc.a_stale_shader_is_noticed PROPERTIES LABELS d3d12)

function(pave_add_program_test name label api case target)
  set(program ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${target}>)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DAPI=${api} -DCASE=${case} "-DPROGRAM=${program}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/program_test.cmake)
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600 SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

# The examples, and the program with some more cases.
function(pave_add_program_tests label api)
  if(PAVE_TOOL)
    foreach(case IN ITEMS info demo_json demo_table bad_arguments ${ARGN})
      pave_add_program_test(${api}.Program.${case} ${label} ${api} ${case} pave)
    endforeach()
  endif()
  get_property(examples GLOBAL PROPERTY PAVE_EXAMPLES)
  foreach(example IN LISTS examples)
    pave_add_program_test(${api}.Example.${example} ${label} ${api} example example_${example})
  endforeach()
endfunction()

if(TARGET pave_harness_vulkan)
  pave_add_test(drivers PREFIX vulkan.
    SOURCES compaction_test.cpp shared_test.cpp
      vulkan/devices.cpp vulkan/resources_test.cpp vulkan/transfers_test.cpp
    LIBRARIES pave_harness_vulkan pave_driver_shaders)
  pave_add_program_tests(drivers vulkan no_driver)
endif()

if(TARGET pave_harness_d3d12)
  pave_add_test(drivers_d3d12 LABEL d3d12 PREFIX d3d12.
    SOURCES compaction_test.cpp shared_test.cpp
      direct3d/devices.cpp direct3d/resources_test.cpp direct3d/transfers_test.cpp
    LIBRARIES pave_harness_d3d12 pave_driver_shaders)
  target_compile_definitions(test_drivers_d3d12 PRIVATE PAVE_TEST_D3D12)
  if(WIN32)
    pave_add_program_tests(d3d12 d3d12 memory_size)
  else()
    pave_add_program_tests(d3d12 d3d12 memory_size no_driver)
  endif()
endif()
