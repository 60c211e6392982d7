# Each example checks its own results, and exits with 77 where the device lacks what it shows.
function(pave_add_example name)
  add_executable(example_${name} ${name}.cpp)
  pave_configure(example_${name})
  target_link_libraries(example_${name} PRIVATE pave_harness)
  set_property(GLOBAL APPEND PROPERTY PAVE_EXAMPLES ${name})
  if(ARGN)
    pave_add_shaders(example_${name} ${ARGN})
  endif()
endfunction()

pave_add_example(sparse)
