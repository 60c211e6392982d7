# What the commands that read and write files share.
add_library(pave_io STATIC files.cpp printable.cpp)
pave_configure(pave_io)
target_include_directories(pave_io PUBLIC ${PROJECT_SOURCE_DIR}/tool)
target_compile_options(pave_io PUBLIC $<$<CXX_COMPILER_ID:MSVC>:/utf-8>)
target_link_libraries(pave_io PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
