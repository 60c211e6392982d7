# What the fake devices of both APIs are made of. It includes no graphics header.
add_library(pave_fake_common STATIC
  bytes.cpp
  clock.cpp
  machine.cpp
  scheduler.cpp
  storage.cpp)
pave_configure(pave_fake_common)
target_include_directories(pave_fake_common PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(pave_fake_common PRIVATE GTest::gtest Threads::Threads)
