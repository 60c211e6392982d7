# The target pave::d3d12_headers: the Windows SDK's headers with MSVC, and DirectX-Headers with other compilers
# or where PAVE_DIRECTX_HEADERS names them. It is not defined if they are needed and not found.
if(NOT MSVC)
  find_path(PAVE_DIRECTX_HEADERS directx/d3d12.h DOC "The include folder of DirectX-Headers")
endif()
if((MSVC OR PAVE_DIRECTX_HEADERS) AND NOT TARGET pave::d3d12_headers)
  add_library(pave::d3d12_headers INTERFACE IMPORTED GLOBAL)
  if(PAVE_DIRECTX_HEADERS)
    target_include_directories(pave::d3d12_headers INTERFACE ${PAVE_DIRECTX_HEADERS}/directx ${PAVE_DIRECTX_HEADERS})
  endif()
  if(NOT WIN32)
    target_include_directories(pave::d3d12_headers INTERFACE ${PAVE_DIRECTX_HEADERS}/wsl/stubs)
  elseif(MINGW)
    # MinGW's rpcndr.h has all that they need, under an older number.
    target_compile_definitions(pave::d3d12_headers INTERFACE __REQUIRED_RPCNDR_H_VERSION__=475)
  endif()
endif()
