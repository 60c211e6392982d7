pave_add_test(algorithms
  SOURCES result_test.cpp
  LIBRARIES pave::core rapidcheck)
