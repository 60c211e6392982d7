# Tests on whatever real drivers are installed, under the validation layer. A test that finds no driver to run on
# is skipped, or fails if PAVE_REQUIRE_DRIVERS is set.
pave_add_test(drivers SOURCES devices.cpp drivers_test.cpp resources_test.cpp transfers_test.cpp LIBRARIES pave_harness)
pave_add_shaders(test_drivers words.comp)

function(pave_add_program_test name)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/program_test.cmake)
  set_tests_properties(${name} PROPERTIES LABELS drivers TIMEOUT 600 SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

if(PAVE_TOOL)
  foreach(case IN ITEMS info demo_json demo_table bad_arguments no_driver)
    pave_add_program_test(Program.${case} -DCASE=${case} -DPROGRAM=$<TARGET_FILE:pave>)
  endforeach()
endif()
get_property(examples GLOBAL PROPERTY PAVE_EXAMPLES)
foreach(example IN LISTS examples)
  pave_add_program_test(Example.${example} -DCASE=example -DPROGRAM=$<TARGET_FILE:example_${example}>)
endforeach()
