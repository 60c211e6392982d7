# Compiles each HLSL shader whose DXBC is missing or stale. Put vkd3d-compiler 2 or newer on PATH, and run as:
# cmake -P cmake/compile_dxbc.cmake
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/dxbc.cmake)

find_program(compiler vkd3d-compiler REQUIRED)
execute_process(COMMAND ${compiler} --version OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "[0-9]+\\.[0-9]+" version "${version}")
if(NOT version VERSION_GREATER_EQUAL 2)
  message(FATAL_ERROR "${compiler} is version ${version}, and these shaders need 2 or newer")
endif()

set(profile.comp.hlsl cs_5_0)
set(profile.vert.hlsl vs_5_0)
set(profile.frag.hlsl ps_5_0)

foreach(source IN LISTS hlsl_sources)
  inspect_dxbc(${source})
  if(is_current)
    continue()
  endif()
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET source FILENAME file)
  cmake_path(GET source EXTENSION stage)
  if(NOT DEFINED profile${stage})
    message(FATAL_ERROR "${source} should end in .comp.hlsl, .vert.hlsl or .frag.hlsl")
  endif()
  message(STATUS "Compiling ${source}")
  execute_process(COMMAND ${compiler} -x hlsl -b dxbc-tpf -p ${profile${stage}} -o ${dxbc}.tmp ${file}
    WORKING_DIRECTORY ${folder} COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${dxbc}.tmp bytes HEX)
  file(REMOVE ${dxbc}.tmp)

  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1," words ${bytes})
  string(REPEAT "0x........," 10 row)
  string(REGEX REPLACE "(${row})" "\\1\n" words ${words})
  string(STRIP ${words} words)
  file(WRITE ${dxbc} "${stamp}\n// Made by cmake/compile_dxbc.cmake, with vkd3d-compiler ${version}.\n${words}\n")
endforeach()
