#pragma once

#include <string_view>

#include "algorithms/vector.h"

namespace pave::core {

/// Writes JSON with a line for each item of a list. If it runs out of memory it stops, and `text` says so.
/// A null `key` is for an item of a list.
class JsonWriter {
 public:
  /// Pave's is compact, and has U+FFFD for each byte of a string that is not valid UTF-8. VMA's keeps those,
  /// and has a space after each colon, which its users search for.
  enum class Dialect { pave, vma };

  explicit JsonWriter(const Host& host, Dialect dialect = Dialect::pave) : text_(host), dialect_(dialect) {}

  void begin_object(const char* key = nullptr) { open(key, "{"); }
  void end_object() { close("}"); }
  void begin_list(const char* key) { open(key, "["); }
  void end_list() { close("]"); }

  void number(const char* key, uint64_t value);
  void boolean(const char* key, bool value);
  void string(const char* key, std::string_view value);

  [[nodiscard]] Result<std::string_view> text() const;

 private:
  void open(const char* key, std::string_view bracket);
  void close(std::string_view bracket);
  void start(const char* key);
  void put(std::string_view bytes);

  Vector<char> text_;
  const Dialect dialect_;
  Result<> health_;
  bool is_first_ = true;
};

}  // namespace pave::core
