add_library(pave_beside_windows_macros OBJECT windows_macros.cpp)
pave_configure(pave_beside_windows_macros)
target_link_libraries(pave_beside_windows_macros PRIVATE pave::core
  $<TARGET_NAME_IF_EXISTS:pave::vulkan> $<TARGET_NAME_IF_EXISTS:pave::d3d12>)
target_compile_definitions(pave_beside_windows_macros PRIVATE
  PAVE_HAS_VULKAN=$<BOOL:${PAVE_VULKAN}> PAVE_HAS_D3D12=$<BOOL:${PAVE_D3D12}>)
