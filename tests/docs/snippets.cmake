# Compiles the C++ blocks of the manual. Errors point at the page and its line.
#
# A block that has an #include is a file of its own. Any other is the body of a function that sees <kind>_prelude.h. Its
# kind is vma if it names any of VMA, direct3d12 if it or its page's name has "3d12", and otherwise vulkan.

include(${CMAKE_CURRENT_LIST_DIR}/pages.cmake)

# Leaves an unchanged file alone, so that it is not compiled again.
function(pave_write_source name code)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(WRITE ${path}.new "${code}")
  file(COPY_FILE ${path}.new ${path} ONLY_IF_DIFFERENT)
endfunction()

# Sets <kind>_sources to the files that it writes. Those of whole blocks are named <page>_<number from 0>.cpp.
function(pave_extract_snippets)
  pave_list_pages(pages ${PROJECT_SOURCE_DIR})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
  foreach(page IN LISTS pages)
    cmake_path(GET page STEM stem)
    pave_read_blocks(block ${page} "cpp|c\\+\\+|cxx")
    foreach(number IN LISTS blocks)
      set(code "#line ${block_${number}_line} \"${page}\"\n${block_${number}}")
      if(block_${number} MATCHES "[Vv]ma[A-Z]|VMA_|pave(/|::)vma|vk_mem_alloc")
        set(kind vma)
      elseif("${stem} ${block_${number}}" MATCHES "3[Dd]12")
        set(kind direct3d12)
      else()
        set(kind vulkan)
      endif()
      string(MAKE_C_IDENTIFIER ${stem}_${number} name)
      if(code MATCHES "\n *#include")
        pave_write_source(${name} "${code}")
        list(APPEND ${kind}_files ${name}.cpp)
      else()
        string(APPEND ${kind}_bodies "void ${name}() {\n${code}}\n")
      endif()
    endforeach()
  endforeach()

  if(NOT vulkan_bodies OR NOT direct3d12_bodies)
    message(FATAL_ERROR "The manual's C++ blocks were not found in: ${pages}")
  endif()
  foreach(kind IN ITEMS vulkan direct3d12 vma)
    pave_write_source(${kind} "#include \"${kind}_prelude.h\"\n${${kind}_bodies}")
    set(${kind}_sources ${kind}.cpp ${${kind}_files} PARENT_SCOPE)
  endforeach()
endfunction()

function(pave_compile_snippets kind library)
  add_library(pave_${kind}_snippets OBJECT ${${kind}_sources})
  target_include_directories(pave_${kind}_snippets PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(pave_${kind}_snippets PRIVATE ${library})
  pave_skip_optimising(pave_${kind}_snippets)
  if(NOT MSVC)
    target_compile_options(pave_${kind}_snippets PRIVATE -Werror=unused-result)
  endif()
endfunction()
