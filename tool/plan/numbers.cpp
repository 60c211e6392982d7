#include "plan/numbers.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>

namespace pave::tool {
namespace {

constexpr size_t none = std::string_view::npos;

constexpr Number not_a_number = {.fault = "is not a number; write plain digits"};
constexpr Number negative = {.fault = "is negative"};
constexpr Number too_large = {.fault = "overflows 64 bits"};
constexpr Number fractional = {.fault = "is not a whole number"};
constexpr Number ambiguous = {
    .fault = "is ambiguous: its mark may be for thousands or decimals; write plain digits"};
constexpr Number rounded = {.fault =
                                "is ambiguous: a spreadsheet may have rounded it; write all of its digits"};

/// Comma, point, apostrophe and space; then no-break, narrow no-break and thin space, and the curly
/// apostrophe.
constexpr std::string_view thousands_marks[] = {
    ",", ".", "'", " ", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"};

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

Number from_digits(std::string_view digits, int base = 10) {
  Number number;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number.value, base);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size()) return not_a_number;
  return error == std::errc() ? number : too_large;
}

/// The digits of a number that is written in groups of three, with one mark throughout.
std::optional<std::string> ungrouped(std::string_view text) {
  const size_t lead = text.find_first_not_of("0123456789");
  if (lead == 0 || lead > 3 || text[0] == '0') return std::nullopt;
  for (const std::string_view mark : thousands_marks) {
    std::string digits(text.substr(0, lead));
    std::string_view rest = text.substr(lead);
    for (; rest.starts_with(mark) && rest.size() >= mark.size() + 3; rest.remove_prefix(mark.size() + 3))
      digits += rest.substr(mark.size(), 3);
    if (rest.empty() && is_digits(digits)) return digits;
  }
  return std::nullopt;
}

/// Reads a decimal, times ten to the `exponent`.
Number from_decimal(std::string_view text, uint64_t exponent) {
  const size_t point = text.find_last_of(".,");
  const std::string_view whole = text.substr(0, point);
  const std::string_view fraction = point == none ? "" : text.substr(point + 1);
  if (point != none && (!is_digits(fraction) || whole.find(text[point]) != none)) return not_a_number;
  std::string digits = ungrouped(whole).value_or(std::string(whole));
  if (!is_digits(digits)) return not_a_number;

  // 1048576 is saved as 1.05E+06 if that is how its cell shows it.
  if (exponent > fraction.size()) return exponent > 19 ? too_large : rounded;
  const auto shift = static_cast<size_t>(exponent);
  if (fraction.find_first_not_of('0', shift) != none) return fractional;
  return from_digits(digits.append(fraction.substr(0, shift)));
}

Number from_unsigned(std::string_view text) {
  if (is_digits(text)) return from_digits(text);
  if (text.starts_with("0x") || text.starts_with("0X")) return from_digits(text.substr(2), 16);
  if (const std::optional<std::string> digits = ungrouped(text)) {
    const bool could_be_decimal = text.size() == digits->size() + 1 && text.find_first_of(".,") != none;
    return could_be_decimal ? ambiguous : from_digits(*digits);
  }
  const size_t e = text.find_first_of("eE");
  if (e == none) return from_decimal(text, 0);

  const std::string_view power = text.substr(e + 1);
  const Number exponent = from_digits(power.substr(power.starts_with('+') ? 1 : 0));
  return exponent.fault ? not_a_number : from_decimal(text.substr(0, e), exponent.value);
}

}  // namespace

Number read_number(std::string_view text) {
  if (text.starts_with('-') && is_digits(text.substr(1, 1))) return negative;
  return from_unsigned(text.substr(text.starts_with('+') ? 1 : 0));
}

}  // namespace pave::tool
