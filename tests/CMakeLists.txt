find_package(GTest REQUIRED)
include(GoogleTest)
if(NOT MSVC)
  # GoogleTest's assertions are safe under an unbraced if, which GCC cannot tell.
  add_compile_options(-Wno-dangling-else)
  # More makes the fake devices slower to build, and hardly faster to run.
  add_compile_options(-O1)
endif()

# Most of the time that tests take to compile and to lint goes on headers, so each target here is one file.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
configure_file(.clang-tidy .clang-tidy COPYONLY)

# Most of the rest would go on optimising GoogleTest's macros.
function(pave_skip_optimising target)
  target_compile_options(${target} PRIVATE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)
endfunction()

# pave_add_test(name SOURCES ... LIBRARIES ... [LABEL label] [PREFIX prefix]): one program, each of its cases
# a CTest test whose name starts with the prefix.
function(pave_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL;PREFIX" "SOURCES;LIBRARIES")
  set(target test_${name})
  add_executable(${target} ${arg_SOURCES})
  pave_configure(${target})
  if(NOT name STREQUAL algorithms)
    pave_skip_optimising(${target})
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  if(NOT arg_LABEL)
    set(arg_LABEL ${name})
  endif()
  if(CMAKE_CROSSCOMPILING)
    # An emulator takes too long to start once for each case.
    add_test(NAME ${name} COMMAND ${target} --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES LABELS ${arg_LABEL} TIMEOUT 1200)
    return()
  endif()
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    TEST_PREFIX "${arg_PREFIX}"
    PROPERTIES LABELS ${arg_LABEL} TIMEOUT 600 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(algorithms)
  add_subdirectory(package)
endif()
add_subdirectory(docs)
add_subdirectory(drivers)
add_subdirectory(fake)
add_subdirectory(headers)
add_subdirectory(library)
if(PAVE_VULKAN)
  add_subdirectory(vma)
endif()
add_subdirectory(soak)
if(PAVE_TOOL)
  add_subdirectory(fuzz)
  add_subdirectory(plan)
  add_subdirectory(report)
endif()
