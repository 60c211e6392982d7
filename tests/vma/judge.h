// A scenario runs twice: on VMA, whose outcomes are written down, and then on Pave, which is held to them.

#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <ostream>
#include <string>

#include "vma/rig.h"

namespace pave::test {

class Judge {
 public:
  /// Judges nothing.
  Judge() = default;
  static Judge writing(std::ostream& outcomes) { return {&outcomes, nullptr}; }
  static Judge reading(std::istream& outcomes) { return {nullptr, &outcomes}; }

  /// Both must give this result and, on success, this value. Returns whether both succeeded.
  bool same(const std::string& what, VkResult result, uint64_t value = 0) {
    return weigh(what, result, value, false);
  }

  /// As `same`, except that Pave may find room where VMA ran out. The scenario then frees what it got, so
  /// that both runs go on with the same allocations.
  bool no_worse(const std::string& what, VkResult result, uint64_t value = 0) {
    return weigh(what, result, value, true);
  }

  /// For a count that Pave's may not exceed.
  void no_more(const std::string& what, uint64_t count);

  [[nodiscard]] size_t differences() const { return differences_; }

 private:
  Judge(std::ostream* out, std::istream* in) : out_(out), in_(in) {}
  struct Outcome {
    int result = 0;
    uint64_t value = 0;
  };
  /// Writes its own outcome down, or gives VMA's.
  std::optional<Outcome> exchange(const std::string& what, VkResult result, uint64_t value);
  bool weigh(const std::string& what, VkResult result, uint64_t value, bool may_do_better);

  std::ostream* out_ = nullptr;
  std::istream* in_ = nullptr;
  size_t differences_ = 0;
};

}  // namespace pave::test
