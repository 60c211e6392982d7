#include "report/shape.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/printable.h"
#include "report/bad_dump.h"
#include "report/dump.h"

namespace pave::tool::shape {
namespace {

using Kind = Shape::Kind;
using Json = nlohmann::json;

constexpr size_t longest_text = 256;

const char* describe(Kind kind) {
  switch (kind) {
    case Kind::number: return "a whole number that is not negative";
    case Kind::text: return "text";
    case Kind::flag: return "true or false";
    case Kind::list: return "a list";
    default: return "an object";
  }
}

class Reader final : public Json::json_sax_t {
 public:
  Reader(std::string_view json, const Shape& root, const bool& stop)
      : json_(json), next_(&root), stop_(stop) {}

  bool null() override { return other("null"); }
  bool number_integer(int64_t value) override { return other(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& digits) override { return other(printable(digits)); }
  bool binary(binary_t& /*value*/) override { return other("binary"); }

  bool number_unsigned(uint64_t value) override {
    if (is_next(Kind::number)) return store(value);
    if (is_next(Kind::anything)) return store(std::to_string(value));
    return next_ ? other(std::to_string(value)) : finish(nullptr);
  }
  bool string(std::string& value) override {
    if (is_next(Kind::text) || is_next(Kind::anything)) return store(printable(value, longest_text));
    return next_ ? other("the text '" + printable(value) + "'") : finish(nullptr);
  }
  bool boolean(bool value) override {
    return is_next(Kind::flag) ? store(value) : other(value ? "true" : "false");
  }

  bool start_array(size_t /*count*/) override { return open(is_next(Kind::list), "a list"); }
  bool start_object(size_t /*count*/) override {
    return open(is_next(Kind::record) || is_next(Kind::table), "an object");
  }
  bool end_array() override { return close(); }
  bool end_object() override { return close(); }

  bool key(std::string& name) override {
    Level& level = levels_.back();
    next_ = nullptr;
    if (!level.shape) return true;
    const std::vector<Shape>& members = level.shape->children;
    if (level.shape->kind == Kind::table) {
      level.key = *std::get<std::string*>(level.shape->target) = printable(name);
      next_ = &members.front();
    } else if (const auto member = std::ranges::find(members, name, &Shape::key); member != members.end()) {
      level.key = member->key;
      next_ = &*member;
      const uint64_t bit = uint64_t{1} << (member - members.begin());
      if (level.seen & bit) throw BadDump("{} appears twice", place());
      level.seen |= bit;
    }
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& error) override {
    // A file that was being written when the machine stopped may end in zeros.
    constexpr std::string_view filler("\0 \t\r\n", 5);
    if (json_.find_first_not_of(filler, position - 1) == std::string_view::npos)
      throw BadDump("the dump is cut: it ends in the middle of {}", place(levels_.empty() ? 0 : 1));
    std::string_view cause = error.what();
    if (const size_t dash = cause.find(" - "); dash != std::string_view::npos) cause.remove_prefix(dash + 3);
    throw BadDump("line {} is not valid JSON: {}",
                  std::ranges::count(json_.substr(0, position - 1), '\n') + 1, printable(cause, 160));
  }

 private:
  /// An open list or object. It has no shape if it is being passed over.
  struct Level {
    const Shape* shape = nullptr;
    std::string_view key;
    size_t index = 0;
    uint64_t seen = 0;
  };

  [[nodiscard]] bool is_next(Kind kind) const { return next_ && next_->kind == kind; }

  /// Such as blocks[3].size, but for the last levels.
  [[nodiscard]] std::string place(size_t levels_left_out = 0) const {
    std::string path;
    for (size_t i = 0; i + levels_left_out < levels_.size() && levels_[i].shape; ++i) {
      if (levels_[i].shape->kind == Kind::list) {
        path += fmt::format("[{}]", levels_[i].index);
      } else if (i + 1 == levels_.size() || levels_[i + 1].shape) {
        path += fmt::format("{}{}", path.empty() ? "" : ".", levels_[i].key);
      }
    }
    return path.empty() ? "the outermost object" : path;
  }

  void pass_over(std::string_view found) const {
    if (next_ && next_->kind != Kind::anything)
      throw BadDump("{} is {}, and should be {}", place(), found, describe(next_->kind));
  }

  bool other(std::string_view found) {
    pass_over(found);
    return finish(nullptr);
  }

  template <class T>
  bool store(T value) {
    *std::get<T*>(next_->target) = std::move(value);
    return finish(next_);
  }

  bool open(bool is_expected, std::string_view found) {
    if (levels_.size() == Dump::max_depth)
      throw BadDump("lists and objects nest deeper than the limit of {}", Dump::max_depth);
    if (!is_expected) pass_over(found);
    levels_.push_back({.shape = is_expected ? next_ : nullptr});
    next_ = element();
    return true;
  }

  bool close() {
    const Level level = levels_.back();
    levels_.pop_back();
    if (level.shape && level.shape->kind == Kind::record) {
      for (uint64_t bit = 1; const Shape& member : level.shape->children) {
        if (member.is_required && !(level.seen & bit)) throw BadDump("{} has no \"{}\"", place(), member.key);
        bit <<= 1;
      }
    }
    return finish(level.shape);
  }

  bool finish(const Shape* shape) {
    try {
      if (shape && shape->done) shape->done();
    } catch (const BadDump& error) {
      throw BadDump("{} (at {})", error.what(), place());
    }
    if (!levels_.empty()) ++levels_.back().index;
    next_ = element();
    return !stop_;
  }

  /// What comes next in a list. In an object, a key comes first and decides.
  [[nodiscard]] const Shape* element() const {
    const Shape* parent = levels_.empty() ? nullptr : levels_.back().shape;
    return parent && parent->kind == Kind::list ? &parent->children.front() : nullptr;
  }

  std::string_view json_;
  std::vector<Level> levels_;
  const Shape* next_;
  const bool& stop_;
};

}  // namespace

Shape number(std::string_view key, uint64_t& target) { return {Kind::number, key, &target}; }
Shape flag(std::string_view key, bool& target) { return {Kind::flag, key, &target}; }
Shape list(std::string_view key, Shape element) { return {Kind::list, key, {}, {std::move(element)}}; }

Shape text(std::string_view key, std::string& target, Done done) {
  return {Kind::text, key, &target, {}, std::move(done)};
}

Shape anything(std::string_view key, std::string& target, Done done) {
  return {Kind::anything, key, &target, {}, std::move(done)};
}

Shape record(std::string_view key, std::vector<Shape> members, Done done) {
  return {Kind::record, key, {}, std::move(members), std::move(done)};
}

Shape table(std::string_view key, std::string& name, Shape member, Done done) {
  return {Kind::table, key, &name, {std::move(member)}, std::move(done)};
}

Shape optional(Shape member) {
  member.is_required = false;
  return member;
}

void read(std::string_view json, const Shape& root, const bool& stop) {
  Reader reader(json, root, stop);
  Json::sax_parse(json, &reader);
}

}  // namespace pave::tool::shape
