# Builds the library alone with plain CMake, installs it, and builds and runs an outside program against it.
add_test(NAME Package.find_package COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
  -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work -DGENERATOR=${CMAKE_GENERATOR} -P ${CMAKE_CURRENT_SOURCE_DIR}/package_test.cmake)
set_tests_properties(Package.find_package PROPERTIES LABELS package TIMEOUT 900)
