# Every generated shader header, for tools that read the sources without building them.
add_custom_target(pave_shaders)

# Compiles GLSL files for a target. `name.comp` becomes the array `name_spirv` in the header "name.comp.h".
function(pave_add_shaders target)
  find_program(PAVE_GLSLANG NAMES glslangValidator glslang HINTS ENV VULKAN_SDK PATH_SUFFIXES bin REQUIRED)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/shaders)
  file(MAKE_DIRECTORY ${folder})
  foreach(source IN LISTS ARGN)
    cmake_path(GET source FILENAME file)
    cmake_path(GET source STEM name)
    add_custom_command(OUTPUT ${folder}/${file}.h
      COMMAND ${PAVE_GLSLANG} --quiet -V --target-env vulkan1.1 --vn ${name}_spirv -o ${folder}/${file}.h
        ${CMAKE_CURRENT_SOURCE_DIR}/${source}
      DEPENDS ${source} VERBATIM)
    add_custom_target(${target}_${name}_shader DEPENDS ${folder}/${file}.h)
    add_dependencies(${target} ${target}_${name}_shader)
    add_dependencies(pave_shaders ${target}_${name}_shader)
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
