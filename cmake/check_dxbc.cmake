# Fails if the DXBC of an HLSL shader is missing or stale. Run as: cmake -P cmake/check_dxbc.cmake
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/dxbc.cmake)

foreach(source IN LISTS hlsl_sources)
  inspect_dxbc(${source})
  if(NOT is_current)
    message(SEND_ERROR "${dxbc} is missing or stale. With vkd3d-compiler 2 or newer on PATH, run: "
      "cmake -P cmake/compile_dxbc.cmake")
  endif()
endforeach()
