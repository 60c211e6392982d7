# Compiles every C++ block of the README and the manual, each as the body of a function that sees prelude.h.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT snippets.cpp
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=snippets.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake
  DEPENDS ${pages} extract.cmake VERBATIM)
add_library(pave_doc_snippets OBJECT snippets.cpp)
target_include_directories(pave_doc_snippets PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pave_doc_snippets PRIVATE pave::vulkan)
if(NOT MSVC)
  target_compile_options(pave_doc_snippets PRIVATE -Werror=unused-result)
endif()
