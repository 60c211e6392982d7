#pragma once

// Reads JSON by a description of what belongs where, and builds no tree: a dump can have millions of objects.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace pave::tool::shape {

/// Runs when a value has been read whole. A BadDump from it gains the value's place in the file.
using Done = std::function<void()>;

struct Shape {
  enum class Kind : uint8_t { number, text, flag, anything, list, record, table };

  Kind kind;
  /// In the record that has it.
  std::string_view key;
  std::variant<std::monostate, uint64_t*, std::string*, bool*> target;
  std::vector<Shape> children;
  Done done;
  bool is_required = true;
};

/// A whole number that is not negative.
[[nodiscard]] Shape number(std::string_view key, uint64_t& target);
/// It is stored as printable text, of at most 256 characters.
[[nodiscard]] Shape text(std::string_view key, std::string& target, Done done = {});
[[nodiscard]] Shape flag(std::string_view key, bool& target);
/// Stores text, or a whole number's digits, and passes over any other value.
[[nodiscard]] Shape anything(std::string_view key, std::string& target, Done done = {});
[[nodiscard]] Shape list(std::string_view key, Shape element);
/// An object with up to 64 known members, in any order. Others are passed over.
[[nodiscard]] Shape record(std::string_view key, std::vector<Shape> members, Done done = {});
/// An object whose members are all alike. `name` is that of the one being read.
[[nodiscard]] Shape table(std::string_view key, std::string& name, Shape member, Done done = {});
[[nodiscard]] Shape optional(Shape member);

/// Moves what an element was read into to the end of a vector, and starts it afresh.
template <class T>
[[nodiscard]] Done append(T& element, std::vector<T>& all) {
  return [&element, &all] { all.push_back(std::exchange(element, {})); };
}

/// Reads to the end, or until `stop` has become true. Throws BadDump.
void read(std::string_view json, const Shape& root, const bool& stop = false);

}  // namespace pave::tool::shape
