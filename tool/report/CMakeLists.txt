# The page's scripts share one scope, in this order.
set(scripts data.js elements.js summary.js waste.js growth.js history.js strip.js blocks.js pages.js allocations.js main.js)
list(TRANSFORM scripts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
add_custom_command(OUTPUT page.inc
  COMMAND ${CMAKE_COMMAND} "-DSCRIPTS=${scripts}" -DOUTPUT=page.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_page.cmake
  DEPENDS embed_page.cmake page/page.html page/page.css ${scripts} VERBATIM)
add_custom_target(pave_report_page DEPENDS page.inc)

# All of `pave report` but its command line. It knows no graphics API.
add_library(pave_report STATIC check.cpp dump.cpp page.cpp pave_dump.cpp shape.cpp vma_dump.cpp)
pave_configure(pave_report)
add_dependencies(pave_report pave_report_page)
target_include_directories(pave_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pave_report PUBLIC pave_io PRIVATE nlohmann_json::nlohmann_json)
