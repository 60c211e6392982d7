# Every generated shader header, for tools that read the sources without building them.
add_custom_target(pave_shaders)

# Gives a target the header "name.comp.h" with the Shader `name_shader`. Its SPIR-V is
# compiled from the GLSL in name.comp, and its DXBC is that of name.comp.hlsl; see dxbc.cmake. A shader for one API
# has only one of those sources. GLSL may include the .glsl files beside it, and Pave's own.
function(pave_add_shaders target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/shaders)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME file)
    cmake_path(GET source STEM name)
    set(text "#pragma once\n#include \"gpu/shader.h\"\n")
    set(spirv {})
    set(dxbc {})
    if(PAVE_VULKAN AND EXISTS ${source})
      find_program(PAVE_GLSLANG NAMES glslangValidator glslang HINTS ENV VULKAN_SDK PATH_SUFFIXES bin REQUIRED)
      cmake_path(GET source PARENT_PATH beside)
      file(GLOB included ${beside}/*.glsl ${PROJECT_SOURCE_DIR}/include/pave/shaders/*.glsl)
      add_custom_command(OUTPUT ${folder}/${file}.spirv.inc
        COMMAND ${PAVE_GLSLANG} --quiet -V --target-env vulkan1.1 -I${PROJECT_SOURCE_DIR}/include
          -x -o ${folder}/${file}.spirv.inc ${source}
        DEPENDS ${source} ${included} VERBATIM)
      add_custom_target(${target}_${name}_shader DEPENDS ${folder}/${file}.spirv.inc)
      add_dependencies(${target} ${target}_${name}_shader)
      add_dependencies(pave_shaders ${target}_${name}_shader)
      set(spirv ${name}_spirv)
      string(APPEND text "inline constexpr uint32_t ${spirv}[] = {\n#include \"${file}.spirv.inc\"\n};\n")
    endif()
    if(EXISTS ${source}.hlsl)
      set(dxbc ${name}_dxbc)
      string(APPEND text "inline constexpr uint32_t ${dxbc}[] = {\n#include \"${source}.dxbc.inc\"\n};\n")
    endif()
    string(APPEND text "inline constexpr pave::tool::Shader ${name}_shader{${spirv}, ${dxbc}};\n")
    file(CONFIGURE OUTPUT ${folder}/${file}.h CONTENT "${text}" @ONLY)
  endforeach()
  get_target_property(type ${target} TYPE)
  if(type STREQUAL INTERFACE_LIBRARY)
    target_include_directories(${target} SYSTEM INTERFACE ${folder})
  else()
    target_include_directories(${target} SYSTEM PRIVATE ${folder})
  endif()
endfunction()
