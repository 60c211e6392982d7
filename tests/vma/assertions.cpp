#include "vma/assertions.h"

#include <gtest/gtest.h>

#include <mutex>
#include <utility>

namespace pave::test {
namespace {

std::mutex assertions_mutex;
Assertions* collector = nullptr;

}  // namespace

void record_assertion(const char* text) {
  const std::lock_guard lock(assertions_mutex);
  if (collector)
    collector->text_.append(text).push_back('\n');
  else
    ADD_FAILURE() << "VMA_ASSERT(" << text << ")";
}

Assertions::Assertions() {
  const std::lock_guard lock(assertions_mutex);
  outer_ = std::exchange(collector, this);
}

Assertions::~Assertions() {
  const std::lock_guard lock(assertions_mutex);
  collector = outer_;
}

std::string Assertions::take() {
  const std::lock_guard lock(assertions_mutex);
  return std::exchange(text_, {});
}

}  // namespace pave::test
