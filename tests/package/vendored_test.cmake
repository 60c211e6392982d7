# Builds the library inside an outside project, in one WAY, for one API and LINKAGE.
include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

# A repository of the files as they are now, committed or not. It gets a commit only when they have changed.
find_program(git_program git REQUIRED)
set(repository ${work}/repository)
set(git ${git_program} -C ${repository} -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false)
file(GLOB stale ${repository}/*)
list(FILTER stale EXCLUDE REGEX "/\\.git$")
if(stale)
  file(REMOVE_RECURSE ${stale})
endif()
foreach(entry IN ITEMS CMakeLists.txt LICENSE bench cmake examples include src tests tool)
  file(COPY ${source}/${entry} DESTINATION ${repository})
endforeach()
step(${git} init)
step(${git} add --all)
step(${git} status --porcelain)
if(out)
  step(${git} commit --no-verify --message "The files under test")
endif()
step(${git} rev-parse HEAD)
set(commit ${out})
string(REGEX REPLACE "^/?(.+)" "file:///\\1" url ${repository})

# The user's own copy lies where FetchContent puts its clone, so that the two ways share their objects.
set(copy ${work}/vendored/_deps/pave-src)
if(WAY STREQUAL add_subdirectory)
  if(NOT EXISTS ${copy}/.git)
    step(${git} clone ${url} ${copy})
  endif()
  step(${git_program} -C ${copy} fetch origin)
  step(${git_program} -C ${copy} checkout ${commit})
endif()

choose(${LINKAGE} ${API})
consume(${work}/vendored ${choices} -DWAY=${WAY} -DURL=${url} -DCOMMIT=${commit} -DCOPY=${copy})

# The outside project has no install rules, and Pave adds none unasked.
file(REMOVE_RECURSE ${work}/vendored/prefix)
step(${CMAKE_COMMAND} --install ${work}/vendored --config Debug --prefix ${work}/vendored/prefix)
expect(NOT EXISTS ${work}/vendored/prefix)
finish()
