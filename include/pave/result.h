#pragma once

#include <pave/compiler.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace pave {

enum class ErrorCode : uint8_t {
  invalid_argument,      ///< A zero size, an overflow, a desc that contradicts itself.
  out_of_bounds,         ///< A range passes the end of its buffer.
  not_allocated,         ///< A double free, another owner's handle, a decommit of what is not committed.
  out_of_space,          ///< No free range of an arena or range allocator fits the request.
  resize_needed,         ///< A relocating arena has room only after `resize`.
  busy,                  ///< The GPU has not finished with it yet; try again in a later frame.
  unsupported,           ///< A feature is missing, or the device cannot keep a promise.
  limit_exceeded,        ///< A limit of the device or of a desc: address space, buffer size, block count.
  out_of_device_memory,  ///< The driver, the budget or a heap limit refused.
  out_of_host_memory,    ///< The host allocator or the driver ran out.
  device_lost,
  driver_failure,  ///< Any other failure of the driver; see `Error::native`.
  shut_down,       ///< The handle has outlived its allocator.
};

/// The enumerator's name.
[[nodiscard]] const char* to_string(ErrorCode code);

/// Why a call failed. It stores a text and its numbers, and formats them only when asked, so a failure
/// allocates nothing and costs a few stores.
class Error {
 public:
  /// What fills a placeholder: a number, or a string that outlives the error.
  union Argument {
    Argument() = default;
    template <std::integral Number>
    constexpr Argument(Number value) : number(static_cast<uint64_t>(value)) {}
    constexpr Argument(const char* value) : text(value) {}

    uint64_t number;
    const char* text;
  };

  /// `text` is a literal in which `{}` is a number, `{x}` one in hexadecimal, `{size}` a count of bytes and
  /// `{text}` a string.
  template <class... Values>
  PAVE_COLD Error(ErrorCode code, const char* text, Values... values) : code_(code) {
    static_assert(sizeof...(Values) <= max_arguments);
    append(text, values...);
  }

  /// Adds a clause to the message. One that no longer fits is left out.
  template <class... Values>
  Error& append(const char* text, Values... values) {
    if (clause_count_ < max_clauses && argument_count_ + sizeof...(Values) <= max_arguments) {
      clauses_[clause_count_++] = text;
      ((arguments_[argument_count_++] = Argument(values)), ...);
    }
    return *this;
  }

  Error& with_code(ErrorCode code) {
    code_ = code;
    return *this;
  }
  Error& with_native(int32_t native) {
    native_ = native;
    return *this;
  }

  [[nodiscard]] ErrorCode code() const { return code_; }

  /// The `VkResult` or `HRESULT` behind the failure, or 0 if the driver has no part in it.
  [[nodiscard]] int32_t native() const { return native_; }

  /// Writes the message as `snprintf` does: null-terminated, cut to fit, and returning its full length.
  size_t format(std::span<char> out) const;

  [[nodiscard]] std::string message() const {
    std::string text(format({}), '\0');
    format({text.data(), text.size() + 1});
    return text;
  }

  /// Writes the message to standard error; `abort` then ends the program.
  void print() const;
  [[noreturn]] void abort() const;

 private:
  static constexpr size_t max_clauses = 5;
  static constexpr size_t max_arguments = 10;

  ErrorCode code_;
  uint8_t clause_count_ = 0;
  uint8_t argument_count_ = 0;
  int32_t native_ = 0;
  const char* clauses_[max_clauses]{};
  Argument arguments_[max_arguments]{};
};

/// A value or an `Error`, with the member names of `std::expected`. Where that would throw, this prints the
/// message and aborts.
template <class T = void>
class Result {
 public:
  using value_type = T;
  using error_type = Error;

  Result(const T& value) : value_(value), has_value_(true) {}
  Result(T&& value) : value_(std::move(value)), has_value_(true) {}
  template <class... Arguments>
  explicit Result(std::in_place_t /*tag*/, Arguments&&... arguments)
      : value_(std::forward<Arguments>(arguments)...), has_value_(true) {}
  Result(const Error& error) : error_(error), has_value_(false) {}

  Result(const Result& other)
    requires std::copy_constructible<T>
  {
    construct_from(other);
  }
  Result(Result&& other) noexcept { construct_from(std::move(other)); }
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a copy makes self-assignment safe.
  Result& operator=(Result other) noexcept {
    destroy();
    construct_from(std::move(other));
    return *this;
  }
  ~Result() { destroy(); }

  [[nodiscard]] bool has_value() const { return has_value_; }
  explicit operator bool() const { return has_value_; }

  T& value() & { return require_value(), value_; }
  const T& value() const& { return require_value(), value_; }
  T value() && { return require_value(), std::move(value_); }

  [[nodiscard]] T value_or(T fallback) const& { return has_value_ ? value_ : std::move(fallback); }
  [[nodiscard]] T value_or(T fallback) && { return has_value_ ? std::move(value_) : std::move(fallback); }

  /// These require a value, and do not check.
  T& operator*() & { return value_; }
  const T& operator*() const& { return value_; }
  T&& operator*() && { return std::move(value_); }
  T* operator->() { return std::addressof(value_); }
  const T* operator->() const { return std::addressof(value_); }

  /// Requires an error, and does not check.
  [[nodiscard]] const Error& error() const { return error_; }

  /// The result of `function(value)`, or this error.
  template <class Function>
  [[nodiscard]] auto transform(Function&& function) && -> Result<std::invoke_result_t<Function, T>> {
    if (!has_value_) return error_;
    return std::forward<Function>(function)(std::move(value_));
  }

 private:
  template <class Other>
  void construct_from(Other&& other) {
    has_value_ = other.has_value_;
    if (has_value_) {
      std::construct_at(std::addressof(value_), std::forward<Other>(other).value_);
    } else {
      std::construct_at(&error_, other.error_);
    }
  }
  void destroy() {
    if (has_value_) value_.~T();
  }
  void require_value() const {
    if (!has_value_) error_.abort();
  }

  union {
    T value_;
    Error error_;
  };
  bool has_value_;
};

template <>
class Result<void> {
 public:
  using value_type = void;
  using error_type = Error;

  Result() : has_value_(true) {}
  Result(const Error& error) : error_(error), has_value_(false) {}

  [[nodiscard]] bool has_value() const { return has_value_; }
  explicit operator bool() const { return has_value_; }

  void value() const {
    if (!has_value_) error_.abort();
  }
  [[nodiscard]] const Error& error() const { return error_; }

 private:
  union {
    Error error_;
  };
  bool has_value_;
};

}  // namespace pave
