# libcsv comes with no CMake package.
find_path(PAVE_CSV_HEADERS csv.h REQUIRED)
find_library(PAVE_CSV_LIBRARY csv REQUIRED)

# All of `pave plan` but its command line. It knows no graphics API.
add_library(pave_plan STATIC header.cpp numbers.cpp picture.cpp report.cpp rows.cpp sheet.cpp solution.cpp)
pave_configure(pave_plan)
target_include_directories(pave_plan SYSTEM PRIVATE ${PAVE_CSV_HEADERS})
target_link_libraries(pave_plan PUBLIC pave::core pave_io PRIVATE nlohmann_json::nlohmann_json ${PAVE_CSV_LIBRARY})
