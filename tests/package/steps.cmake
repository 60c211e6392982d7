# What the scripts of the package tests share.
cmake_minimum_required(VERSION 3.22)
include(${SETTINGS})
set(here ${CMAKE_CURRENT_LIST_DIR})
set(prefix "${work}/moved prefix")

# Runs a command that must succeed, and sets `out` to what it printed.
function(step)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE code OUTPUT_VARIABLE out ERROR_VARIABLE err
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(out "${out}" PARENT_SCOPE)
  if(NOT code EQUAL 0)
    message(FATAL_ERROR "${ARGN}\nExit code: ${code}\n${out}\n${err}")
  endif()
endfunction()

function(expect)
  if(NOT (${ARGN}))
    message(FATAL_ERROR "Expected: ${ARGN}\n${out}")
  endif()
endfunction()

set(options -G ${generator} --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Debug
  -DCMAKE_PROJECT_pave_INCLUDE=${here}/precompile.cmake)
if(toolchain)
  list(APPEND options --toolchain ${toolchain} -DCMAKE_FIND_ROOT_PATH=${find_root})
elseif(NOT is_msvc)
  list(APPEND options -DCMAKE_CXX_COMPILER=${compiler})
endif()
if(NOT is_msvc)
  list(APPEND options -DCMAKE_CXX_FLAGS_DEBUG=-O0)
endif()
if(d3d12_library)
  list(APPEND options -DPAVE_D3D12_LIBRARY=${d3d12_library})
endif()

# Sets `choices` to the options for a linkage and some APIs.
function(choose linkage)
  string(COMPARE EQUAL ${linkage} shared shared)
  # A shared library names its visibility, so a static one must too if they are to have the same objects.
  set(choices -DBUILD_SHARED_LIBS=${shared} -DCMAKE_CXX_VISIBILITY_PRESET=default)
  foreach(api IN ITEMS vulkan d3d12)
    string(TOUPPER PAVE_${api} option)
    if(api IN_LIST ARGN)
      list(APPEND choices -D${option}=ON)
    else()
      list(APPEND choices -D${option}=OFF)
    endif()
  endforeach()
  set(choices ${choices} PARENT_SCOPE)
endfunction()

# Configures as if for the first time, and builds. Only objects are kept from the folder's last use.
function(build project folder)
  file(REMOVE_RECURSE ${folder}/CMakeCache.txt ${folder}/bin)
  step(${CMAKE_COMMAND} -S ${project} -B ${folder} ${options} ${ARGN})
  step(${CMAKE_COMMAND} --build ${folder} --config Debug)
endfunction()

# Builds and installs Pave, and then moves what was installed to `prefix`.
function(install_and_move)
  build(${source} ${work}/pave -DCMAKE_INSTALL_LIBDIR=lib ${ARGN})
  file(REMOVE_RECURSE ${work}/prefix ${prefix})
  step(${CMAKE_COMMAND} --install ${work}/pave --config Debug --prefix ${work}/prefix)
  file(RENAME ${work}/prefix ${prefix})

  file(GLOB_RECURSE texts ${prefix}/*.cmake ${prefix}/*.pc)
  foreach(text IN LISTS texts)
    file(READ ${text} out)
    foreach(folder IN ITEMS ${source} ${work})
      string(FIND "${out}" ${folder} position)
      expect(position EQUAL -1)
    endforeach()
  endforeach()
endfunction()

# Runs an outside program, which exits with 77 if it finds no device to run on.
function(run program)
  execute_process(COMMAND ${emulator} ${program} RESULT_VARIABLE code OUTPUT_VARIABLE out ERROR_VARIABLE out
    WORKING_DIRECTORY ${work})
  if(code EQUAL 77 AND NOT DEFINED ENV{PAVE_REQUIRE_DRIVERS})
    set_property(GLOBAL PROPERTY skipped "${out}")
  else()
    expect(code EQUAL 0)
    message("${out}")
  endif()
endfunction()

set(with_vma OFF)
if(API STREQUAL vulkan AND vma_headers)
  set(with_vma ON)
elseif(API STREQUAL vulkan)
  message("vk_mem_alloc.h was not found, so pave::vma is left out")
endif()

# Builds the outside project for API, and runs its programs.
function(consume folder)
  if(with_vma)
    list(APPEND ARGN -DVMA_HEADERS=${vma_headers})
  endif()
  build(${here}/consumer ${folder} -DAPI=${API} -DLINKAGE=${LINKAGE} ${ARGN})
  run(${folder}/bin/sparse${suffix})
  if(with_vma)
    run(${folder}/bin/sparse_behind_vma${suffix})
  endif()
endfunction()

set(suffix "")
if(is_windows)
  set(suffix .exe)
endif()

# Comes last, since CTest takes these words for a skip even from a test that then fails.
function(finish)
  get_property(skipped GLOBAL PROPERTY skipped)
  if(skipped)
    message("SKIPPED: it was built, and not run: ${skipped}")
  endif()
endfunction()
