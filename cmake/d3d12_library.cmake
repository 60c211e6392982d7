# The library that implements Direct3D 12. Only programs link it, but away from Windows it also decides the
# calling convention that pave::d3d12 is compiled for.
if(WIN32)
  set(PAVE_D3D12_LIBRARY d3d12 CACHE STRING "The Direct3D 12 library")
else()
  find_library(PAVE_D3D12_LIBRARY vkd3d-utils DOC "vkd3d's libvkd3d-utils, or vkd3d-proton's libvkd3d-proton-d3d12")
endif()
string(FIND "${PAVE_D3D12_LIBRARY}" vkd3d-utils position)
if(position GREATER_EQUAL 0 AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(PAVE_D3D12_MS_ABI ON)
endif()
