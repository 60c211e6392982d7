find_package(Threads REQUIRED)

pave_add_library(core
  algorithms/host.cpp
  algorithms/range_allocator.cpp
  algorithms/result.cpp)
target_link_libraries(pave_core PRIVATE Threads::Threads)
