# Decides which of the user's targets compile the source of pave::vma.
#
# CMake compiles an INTERFACE source in every target that it reaches. Behind a library that links pave::vma as PUBLIC,
# each program would then get a second copy, made without that library's private definitions and include folders,
# and the linker would prefer it. So once all targets are known, those that link such a library are marked
# PAVE_VMA_INHERITED, and compile nothing.
include_guard(GLOBAL)

# Sets `out` to an expression that is `path` in each target that should compile it.
function(pave_vma_source out path)
  set(${out} "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:PAVE_VMA_INHERITED>>>:${path}>" PARENT_SCOPE)
endfunction()

# Sets `out` to what linking `libraries` brings of pave::vma: `nothing`, its `source`, or `code` already compiled.
function(pave_vma_brought_by out libraries)
  set(most nothing)
  foreach(library IN LISTS libraries)
    string(REGEX REPLACE "^\\$<BUILD_INTERFACE:|>$" "" library "${library}")
    set(brought nothing)
    if(library MATCHES "^pave(::|_)vma$")
      set(brought source)
    elseif(TARGET "${library}")
      get_property(brought GLOBAL PROPERTY pave_vma_brought_by_${library})
      if(NOT brought)
        # Static libraries may link each other in a circle.
        set_property(GLOBAL PROPERTY pave_vma_brought_by_${library} nothing)
        get_property(passed_on TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
        pave_vma_brought_by(brought "${passed_on}")
        get_property(type TARGET ${library} PROPERTY TYPE)
        get_property(imported TARGET ${library} PROPERTY IMPORTED)
        if(brought STREQUAL "source" AND NOT type STREQUAL "INTERFACE_LIBRARY")
          # A library may pass it on without linking it itself.
          get_property(linked TARGET ${library} PROPERTY LINK_LIBRARIES)
          pave_vma_brought_by(own "${linked}")
          if(imported OR NOT own STREQUAL "nothing")
            set(brought code)
          endif()
        endif()
        set_property(GLOBAL PROPERTY pave_vma_brought_by_${library} ${brought})
      endif()
    endif()
    if(NOT brought STREQUAL "nothing" AND NOT most STREQUAL "code")
      set(most ${brought})
    endif()
  endforeach()
  set(${out} ${most} PARENT_SCOPE)
endfunction()

function(pave_vma_mark_targets folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  get_directory_property(has_cxx DIRECTORY "${folder}" DEFINITION CMAKE_CXX_COMPILER_LOADED)
  foreach(target IN LISTS targets)
    get_property(linked TARGET ${target} PROPERTY LINK_LIBRARIES)
    get_property(is_chosen TARGET ${target} PROPERTY PAVE_VMA_INHERITED SET)
    pave_vma_brought_by(brought "${linked}")
    if(brought STREQUAL "code" AND NOT is_chosen)
      set_property(TARGET ${target} PROPERTY PAVE_VMA_INHERITED ON)
    elseif(brought STREQUAL "source" AND NOT has_cxx)
      message(SEND_ERROR "${target} links pave::vma, whose source is C++. Add CXX to the languages of your project().")
    endif()
  endforeach()
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    pave_vma_mark_targets("${child}")
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL pave_vma_mark_targets "${CMAKE_SOURCE_DIR}")
