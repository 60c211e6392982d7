# The language level and warnings of every target in the project.
function(pave_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  if(WIN32)
    target_compile_definitions(${target} PRIVATE NOMINMAX)
  endif()
  if(MSVC)
    target_compile_options(${target} PRIVATE /W4 $<$<BOOL:${PAVE_WERROR}>:/WX>)
  else()
    # Descs and Vulkan structs are meant to be initialised in part.
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
      -Wno-missing-field-initializers $<$<BOOL:${PAVE_WERROR}>:-Werror>)
  endif()
endfunction()

# A part of the library: pave_<name>, linked as pave::<name>.
function(pave_add_library name)
  set(target pave_${name})
  add_library(${target} ${ARGN})
  add_library(pave::${name} ALIAS ${target})
  # These hold whatever the defaults of a project that includes this one. The files reuse private names, so they
  # cannot be joined; and the libraries call into each other, so a shared one exports everything.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} UNITY_BUILD OFF
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    WINDOWS_EXPORT_ALL_SYMBOLS ON DEFINE_SYMBOL "")
  if(BUILD_SHARED_LIBS)
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN OFF)
  endif()
  # An engine that is itself a shared library can then link the static one.
  if(NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
  pave_configure(${target})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti)
  endif()
  # GCC would otherwise inline no exported function in position-independent code.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
  # It would also load two counters as one vector, which must wait for the separate stores to them.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
endfunction()
