// No function of vk_mem_alloc.h is missing. The build writes functions.inc from that header.

#include <gtest/gtest.h>
#include <vk_mem_alloc.h>

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <sstream>

// A qualified name finds these only where the header has not declared it, for lack of volk or of Windows.
namespace undeclared {
#define PAVE_FUNCTION(name) [[maybe_unused]] constexpr std::nullptr_t name = nullptr;
#include "functions.inc"
#undef PAVE_FUNCTION
}  // namespace undeclared
using namespace undeclared;

namespace pave::test {
namespace {

std::string implementation_text() {
  std::stringstream text;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(PAVE_IMPLEMENTATION_FOLDER))
    if (entry.is_regular_file()) text << std::ifstream(entry.path()).rdbuf();
  return text.str();
}

/// Storing the address makes the linker look for the function.
template <class Function>
bool is_linked(Function* function) {
  Function* volatile address = function;
  return address != nullptr;
}
[[maybe_unused]] bool is_linked(std::nullptr_t) { return false; }

TEST(Functions, EachOfTheHeadersIsDefined) {
  const std::pair<std::string, bool> functions[] = {
#define PAVE_FUNCTION(name) {#name, is_linked(::name)},
#include "functions.inc"
#undef PAVE_FUNCTION
  };
  const std::string text = implementation_text();
  size_t linked = 0;
  for (const auto& [name, is_here] : functions) {
    linked += is_here;
    EXPECT_TRUE(is_here || text.find(name + "(") != std::string::npos) << name;
  }
  EXPECT_GE(linked, 70U) << "the list has not been extracted in full";
}

}  // namespace
}  // namespace pave::test
