#include "vma/judge.h"

namespace pave::test {

bool Judge::weigh(const std::string& what, VkResult result, uint64_t value, bool may_do_better) {
  if (out_) *out_ << result << ' ' << value << ' ' << what << '\n';
  if (!in_) return result == VK_SUCCESS;

  int their_result = 0;
  uint64_t their_value = 0;
  std::string their_what;
  std::getline(*in_ >> their_result >> their_value >> std::ws, their_what);
  if (their_what != what) {
    ++differences_;
    ADD_FAILURE() << "the runs have parted: VMA is at \"" << their_what << "\", and Pave at \"" << what
                  << '"';
    in_ = nullptr;
    return result == VK_SUCCESS;
  }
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
