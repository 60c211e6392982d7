# libcsv comes with no CMake package.
find_path(PAVE_CSV_HEADERS csv.h REQUIRED)
find_library(PAVE_CSV_LIBRARY csv REQUIRED)

# All of `pave plan` but its command line. It knows no graphics API.
add_library(pave_plan STATIC
  files.cpp header.cpp numbers.cpp picture.cpp printable.cpp report.cpp rows.cpp sheet.cpp solution.cpp)
pave_configure(pave_plan)
target_include_directories(pave_plan PUBLIC ${PROJECT_SOURCE_DIR}/tool)
target_include_directories(pave_plan SYSTEM PRIVATE ${PAVE_CSV_HEADERS})
target_compile_options(pave_plan PUBLIC $<$<CXX_COMPILER_ID:MSVC>:/utf-8>)
target_link_libraries(pave_plan PUBLIC pave::core fmt::fmt PRIVATE nlohmann_json::nlohmann_json ${PAVE_CSV_LIBRARY})
