pave_add_test(report SOURCES report_test.cpp LIBRARIES pave_report)
# Every release must open dumps/version-1.json as it is.
set(dumps ${CMAKE_CURRENT_SOURCE_DIR}/dumps)
target_compile_definitions(test_report PRIVATE PAVE_DUMPS="${dumps}")

set(program ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:pave>)
add_test(NAME Program.report COMMAND ${CMAKE_COMMAND} "-DPROGRAM=${program}" -DDUMPS=${dumps}
  -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work -P ${CMAKE_CURRENT_SOURCE_DIR}/program_test.cmake)
set_tests_properties(Program.report PROPERTIES LABELS report TIMEOUT 600)

set(PAVE_CHROMIUM "" CACHE FILEPATH "The browser in which to test the page of pave report")
if(PAVE_CHROMIUM)
  find_program(PAVE_NODE node REQUIRED)
  add_test(NAME Report.page COMMAND ${PAVE_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/page_test.mjs $<TARGET_FILE:pave> ${PAVE_CHROMIUM})
  set_tests_properties(Report.page PROPERTIES LABELS browser TIMEOUT 300)
endif()
