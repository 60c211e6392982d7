#include "fake/common/machine.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace pave::fake {
namespace {

/// One fault tends to cause thousands of breaches, and the first ones say it all.
constexpr size_t max_test_failures = 10;

}  // namespace

int32_t Faults::next() {
  if (calls_to_fail == 0) return 0;
  if (calls_to_pass > 0) {
    --calls_to_pass;
    return 0;
  }
  --calls_to_fail;
  ++injected;
  return result;
}

void Machine::report(std::string_view rule, std::string_view message,
                     std::initializer_list<Argument> arguments) {
  std::string text(message);
  for (const Argument& argument : arguments) text.replace(text.find("{}"), 2, argument.text);
  if (!collect_breaches_ && breaches.size() < max_test_failures)
    ADD_FAILURE() << "Breach on " << id_ << ", seed " << seed_ << " [" << rule << "]: " << text;
  breaches.push_back({std::string(rule), std::move(text)});
}

bool Machine::require_real_bytes() {
  return require(real_bytes, "unmodelled", "bytes are modelled only with Options::real_bytes");
}

void Machine::expect_tag(const Object& buffer, Range range, const Tag& found, uint64_t expected) {
  if (!found)
    report("O12", "{} bytes at {} of {} are undefined, where tag {} is expected",
           {range.size(), range.begin, buffer, expected});
  else if (*found != expected)
    report("contents", "{} bytes at {} of {} hold tag {}, where tag {} is expected",
           {range.size(), range.begin, buffer, *found, expected});
}

void Machine::expect_bytes(const Object& buffer, uint64_t offset, std::span<const std::byte> found,
                           std::span<const std::byte> expected) {
  if (!buffer.alive || std::memcmp(found.data(), expected.data(), found.size()) == 0) return;
  const auto [is, should_be] = std::ranges::mismatch(found, expected);
  report("contents", "the byte at {} of {} is {}, where {} is expected",
         {offset + static_cast<uint64_t>(is - found.begin()), buffer, static_cast<int>(*is),
          static_cast<int>(*should_be)});
}

void Machine::add_queue(WorkQueue& queue) {
  work_queues.push_back(&queue);
  queue.lane = host_lane + work_queues.size();
}

void Machine::fail_calls(uint64_t n, int32_t result, uint64_t count) {
  require(n > 0, "usage", "the calls to fail are counted from 1");
  faults = {n - 1, count, result, faults.injected};
}

void Machine::set_hook(Hook function) {
  hook_ = function ? std::make_shared<Hook>(std::move(function)) : nullptr;
}

uint64_t Machine::call_count(std::string_view name) const {
  const auto found = calls_.find(name);
  return found == calls_.end() ? 0 : found->second;
}

void Machine::enter(std::string_view name, std::unique_lock<std::mutex>& lock) {
  ++calls_[name];
  if (const auto hook = hook_) {
    lock.unlock();
    (*hook)(name);
    lock.lock();
  }
}

}  // namespace pave::fake
