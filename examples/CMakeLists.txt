# Each example checks its own results, and exits with 77 where the device lacks what it shows.
function(pave_add_example name)
  add_executable(example_${name} ${name}.cpp)
  pave_configure(example_${name})
  target_link_libraries(example_${name} PRIVATE pave_example_runner)
  set_property(GLOBAL APPEND PROPERTY PAVE_EXAMPLES ${name})
  if(ARGN)
    pave_add_shaders(example_${name} ${ARGN})
  endif()
endfunction()

pave_add_example(aliasing
  aliasing/blur.comp aliasing/cover.vert aliasing/culling.comp aliasing/lighting.frag aliasing/occlusion.comp
  aliasing/plates.vert aliasing/resample.frag aliasing/shadow.vert aliasing/surface.frag aliasing/temporal.frag
  aliasing/tone.frag aliasing/upsample.comp)
pave_add_example(constants tile.vert flat.frag)
pave_add_example(pressure)
pave_add_example(sparse)
pave_add_example(suballocate twice.comp)
