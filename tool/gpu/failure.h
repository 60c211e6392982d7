#pragma once

#include <pave/result.h>

#include <stdexcept>
#include <utility>

namespace pave::tool {

/// An error from Pave, as an exception.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const Error& error) : std::runtime_error(error.message()), code_(error.code()) {}
  [[nodiscard]] ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

template <class T>
T unwrap(Result<T>&& result) {
  if (!result) throw Failure(result.error());
  return std::move(result).value();
}

}  // namespace pave::tool
