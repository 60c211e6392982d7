find_package(Threads REQUIRED)

pave_add_library(core
  algorithms/commit_map.cpp
  algorithms/host.cpp
  algorithms/json_writer.cpp
  algorithms/linear_fit.cpp
  algorithms/lowest_fit.cpp
  algorithms/packing.cpp
  algorithms/page_graph.cpp
  algorithms/page_layout.cpp
  algorithms/page_table.cpp
  algorithms/pass_order.cpp
  algorithms/planner/bundles.cpp
  algorithms/planner/cliques.cpp
  algorithms/planner/first_fit_packer.cpp
  algorithms/planner/guide.cpp
  algorithms/planner/level_packer.cpp
  algorithms/planner/model.cpp
  algorithms/planner/plan.cpp
  algorithms/planner/portfolio.cpp
  algorithms/planner/restarts.cpp
  algorithms/planner/search.cpp
  algorithms/planner/skyline_packer.cpp
  algorithms/planner/ties.cpp
  algorithms/planner/validate.cpp
  algorithms/planner/wheel.cpp
  algorithms/range_allocator.cpp
  algorithms/recycling_fit.cpp
  algorithms/result.cpp
  algorithms/segregated_fit.cpp
  algorithms/texel_layout.cpp
  memory/accounts.cpp
  memory/alias_layout.cpp
  memory/alias_set.cpp
  memory/alias_trace.cpp
  memory/allocation.cpp
  memory/arena.cpp
  memory/arena_mover.cpp
  memory/backing_choice.cpp
  memory/binds.cpp
  memory/block_sizes.cpp
  memory/blocks_arena.cpp
  memory/bound_buffer.cpp
  memory/chunks.cpp
  memory/compactor.cpp
  memory/context.cpp
  memory/dedicated.cpp
  memory/defragmenter.cpp
  memory/dump.cpp
  memory/fixed_arena.cpp
  memory/frames.cpp
  memory/heaps.cpp
  memory/label.cpp
  memory/memory_types.cpp
  memory/movable.cpp
  memory/pool.cpp
  memory/pool_moves.cpp
  memory/pool_ranges.cpp
  memory/pool_records.cpp
  memory/pool_residency.cpp
  memory/pool_survey.cpp
  memory/pools.cpp
  memory/relocating_arena.cpp
  memory/reservation.cpp
  memory/resource.cpp
  memory/ring.cpp
  memory/scratch.cpp
  memory/sparse_arena.cpp
  memory/sparse_buffer.cpp
  memory/staging.cpp
  memory/supplier.cpp
  memory/transfer.cpp
  memory/watch.cpp
  memory/zeros.cpp
  techniques/array.cpp
  techniques/array_buffer.cpp
  techniques/array_slots.cpp
  techniques/array_writes.cpp
  techniques/bins.cpp
  techniques/bins_reports.cpp
  techniques/bins_space.cpp
  techniques/feedback.cpp
  techniques/granule_commits.cpp
  techniques/granule_order.cpp
  techniques/page_cache.cpp
  techniques/page_stager.cpp
  techniques/residency_table.cpp
  techniques/streamer.cpp)
target_link_libraries(pave_core PRIVATE Threads::Threads)

if(PAVE_VULKAN)
  pave_add_library(vulkan
    vma/access.cpp
    vma/allocations.cpp
    vma/defragmentation.cpp
    vma/json.cpp
    vma/pools.cpp
    vma/resources.cpp
    vma/runtime.cpp
    vma/statistics.cpp
    vma/virtual_block.cpp
    vulkan/aliasing.cpp
    vulkan/allocator.cpp
    vulkan/backend.cpp
    vulkan/creation.cpp
    vulkan/device.cpp
    vulkan/dispatch.cpp
    vulkan/features.cpp
    vulkan/formats.cpp
    vulkan/moving.cpp
    vulkan/recording.cpp
    vulkan/resources.cpp
    vulkan/techniques.cpp
    vulkan/transfers.cpp)
  target_link_libraries(pave_vulkan PUBLIC pave::core Vulkan::Headers)
  target_compile_definitions(pave_vulkan PRIVATE VK_NO_PROTOTYPES)
endif()

if(PAVE_D3D12)
  pave_add_library(d3d12
    d3d12/activations.cpp
    d3d12/aliasing.cpp
    d3d12/allocator.cpp
    d3d12/backend.cpp
    d3d12/blueprint.cpp
    d3d12/device.cpp
    d3d12/errors.cpp
    d3d12/formats.cpp
    d3d12/heap_types.cpp
    d3d12/mapping.cpp
    d3d12/moving.cpp
    d3d12/recording.cpp
    d3d12/resources.cpp
    d3d12/states.cpp
    d3d12/tiles.cpp
    d3d12/techniques.cpp
    d3d12/transfers.cpp
    d3d12/views.cpp)
  target_link_libraries(pave_d3d12 PUBLIC pave::core pave::d3d12_headers)
  target_compile_definitions(pave_d3d12 PUBLIC $<$<BOOL:${PAVE_D3D12_MS_ABI}>:PAVE_D3D12_MS_ABI>)
endif()

# VMA's entry points are compiled in the user's target, with its vk_mem_alloc.h and its definitions.
if(PAVE_VULKAN)
  include(${PROJECT_SOURCE_DIR}/cmake/vma_source.cmake)
  add_library(pave_vma INTERFACE)
  add_library(pave::vma ALIAS pave_vma)
  set_target_properties(pave_vma PROPERTIES EXPORT_NAME vma)
  # Its source is C++14, so the library's own language level does not reach the user's target.
  target_link_libraries(pave_vma INTERFACE $<LINK_ONLY:pave::vulkan> Vulkan::Headers)
  target_compile_features(pave_vma INTERFACE cxx_std_14)
  target_include_directories(pave_vma INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  pave_vma_source(source ${CMAKE_CURRENT_SOURCE_DIR}/vma/vma.cpp)
  target_sources(pave_vma INTERFACE $<BUILD_INTERFACE:${source}>)
endif()
