# Runs cmake/check_dxbc.cmake on copies of the examples, after each kind of change.
cmake_minimum_required(VERSION 3.22)

function(copy_examples)
  file(REMOVE_RECURSE ${WORK})
  file(COPY ${SOURCE}/examples DESTINATION ${WORK})
  file(COPY ${SOURCE}/include/pave/shaders DESTINATION ${WORK}/include/pave)
endfunction()

# The arguments are the shaders that it should find stale, in order.
function(expect_stale)
  execute_process(COMMAND ${CMAKE_COMMAND} -DROOT=${WORK} -P ${SOURCE}/cmake/check_dxbc.cmake
    RESULT_VARIABLE code ERROR_VARIABLE err)
  string(REGEX MATCHALL "[a-z]+\\.[a-z]+\\.dxbc" found "${err}")
  if(NOT "${found}" STREQUAL "${ARGN}" OR (found AND code EQUAL 0) OR (NOT found AND NOT code EQUAL 0))
    message(FATAL_ERROR "Expected to be stale: ${ARGN}\nExit code: ${code}\n${err}")
  endif()
  copy_examples()
endfunction()

copy_examples()
expect_stale()

file(APPEND ${WORK}/examples/twice.comp.hlsl "// changed\n")
expect_stale(twice.comp.dxbc)

file(APPEND ${WORK}/examples/tile.hlsli "// changed\n")
expect_stale(flat.frag.dxbc tile.vert.dxbc)

file(REMOVE ${WORK}/examples/flat.frag.dxbc.inc)
expect_stale(flat.frag.dxbc)

# A checkout on Windows may have other line endings.
file(READ ${WORK}/examples/tile.hlsli text)
string(REPLACE "\n" "\r\n" text "${text}")
file(WRITE ${WORK}/examples/tile.hlsli "${text}")
expect_stale()
