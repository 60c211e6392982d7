#include "vma/judge.h"

namespace pave::test {

std::optional<Judge::Outcome> Judge::exchange(const std::string& what, VkResult result, uint64_t value) {
  if (out_) *out_ << result << ' ' << value << ' ' << what << '\n';
  if (!in_) return std::nullopt;

  Outcome theirs;
  std::string their_what;
  std::getline(*in_ >> theirs.result >> theirs.value >> std::ws, their_what);
  if (their_what == what) return theirs;
  ++differences_;
  ADD_FAILURE() << "the runs have parted: VMA is at \"" << their_what << "\", and Pave at \"" << what << '"';
  in_ = nullptr;
  return std::nullopt;
}

void Judge::no_more(const std::string& what, uint64_t count) {
  const std::optional<Outcome> theirs = exchange(what, VK_SUCCESS, count);
  if (!theirs || count <= theirs->value) return;
  ++differences_;
  ADD_FAILURE() << what << ": VMA has " << theirs->value << ", and Pave " << count;
}

bool Judge::weigh(const std::string& what, VkResult result, uint64_t value, bool may_do_better) {
  const std::optional<Outcome> theirs = exchange(what, result, value);
  if (!theirs) return result == VK_SUCCESS;
  const auto [their_result, their_value] = *theirs;
  const bool both_succeed = result == VK_SUCCESS && their_result == VK_SUCCESS;
  const bool does_better = may_do_better && result == VK_SUCCESS && their_result == out_of_memory;
  const bool agrees = both_succeed ? value == their_value : result == their_result || does_better;
  constexpr size_t most_shown = 30;
  if (!agrees && ++differences_ <= most_shown)
    ADD_FAILURE() << what << ": VMA gives result " << their_result << " and value " << their_value
                  << ", and Pave result " << result << " and value " << value;
  return both_succeed;
}

}  // namespace pave::test
