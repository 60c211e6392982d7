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
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  pave_configure(${target})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti)
  endif()
endfunction()
