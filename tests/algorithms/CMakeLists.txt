find_package(rapidcheck REQUIRED)

pave_add_test(algorithms
  SOURCES commit_map_test.cpp descending_set_test.cpp linear_test.cpp lowest_fit_test.cpp packing_test.cpp
    page_layout_test.cpp page_table_test.cpp planner_bundles_test.cpp planner_guide_test.cpp planner_test.cpp
    range_allocator_test.cpp range_cache_test.cpp recycling_fit_test.cpp result_test.cpp
  LIBRARIES pave::core rapidcheck)
