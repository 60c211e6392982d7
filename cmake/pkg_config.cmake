# Installs pave-NAME.pc for each target pave::NAME.
find_package(Threads REQUIRED)

# Sets `out` to an installed folder, as a .pc file names it.
function(pave_pc_folder out folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  set(${out} "\${pcfiledir}/${folder}" PARENT_SCOPE)
endfunction()

function(pave_install_pc name description)
  pave_pc_folder(includedir ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  pave_pc_folder(libdir ${CMAKE_INSTALL_FULL_LIBDIR})
  pave_pc_folder(datadir ${CMAKE_INSTALL_FULL_DATADIR})
  set(lines "includedir=${includedir}" "libdir=${libdir}" "datadir=${datadir}" ""
    "Name: pave-${name}" "Description: ${description}" "Version: ${PROJECT_VERSION}" ${ARGN} "")
  list(JOIN lines "\n" text)
  # A library's name may depend on the configuration.
  set(file ${PROJECT_BINARY_DIR}/pkgconfig/$<CONFIG>/pave-${name}.pc)
  file(GENERATE OUTPUT ${file} CONTENT "${text}")
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(link "Libs: -L\${libdir} -l$<TARGET_LINKER_FILE_BASE_NAME")
set(core "Requires: pave-core = ${PROJECT_VERSION}")
pave_install_pc(core "Pave's range allocator, and what its APIs share"
  "Cflags: -I\${includedir}" "${link}:pave_core> ${CMAKE_THREAD_LIBS_INIT}")

if(PAVE_VULKAN)
  # It does not require `vulkan`, which would link the loader.
  pave_install_pc(vulkan "GPU memory library for Vulkan" ${core} "${link}:pave_vulkan>")
  pave_install_pc(vma "VMA's functions on Pave: compile the file that the variable source names"
    "Requires: pave-vulkan = ${PROJECT_VERSION}" "source=\${datadir}/pave/vma.cpp")
endif()

if(PAVE_D3D12)
  set(more "")
  if(PAVE_DIRECTX_HEADERS)
    list(APPEND more "Requires.private: DirectX-Headers")
  endif()
  set(definitions $<TARGET_PROPERTY:pave_d3d12,INTERFACE_COMPILE_DEFINITIONS>)
  pave_install_pc(d3d12 "GPU memory library for Direct3D 12" ${core} ${more} "${link}:pave_d3d12>"
    "Cflags: $<$<BOOL:${definitions}>:-D$<JOIN:${definitions}, -D>>")
endif()
