find_package(nlohmann_json REQUIRED)
pave_add_test(plan SOURCES plan_test.cpp LIBRARIES pave_plan nlohmann_json::nlohmann_json)

set(program ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:pave>)
add_test(NAME Program.plan COMMAND ${CMAKE_COMMAND} "-DPROGRAM=${program}" -DSOURCE=${PROJECT_SOURCE_DIR}
  -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work -P ${CMAKE_CURRENT_SOURCE_DIR}/program_test.cmake)
set_tests_properties(Program.plan PROPERTIES LABELS plan TIMEOUT 600)
