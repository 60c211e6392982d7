#include <pave/result.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace pave {
namespace {

class Writer {
 public:
  explicit Writer(std::span<char> out) : out_(out) {}

  void put(std::string_view text) {
    if (length_ < out_.size()) text.copy(out_.data() + length_, out_.size() - length_);
    length_ += text.size();
  }

  void put(std::string_view placeholder, Error::Argument argument) {
    if (placeholder == "{text}") return put(argument.text);
    char digits[64];
    const uint64_t number = argument.number;
    if (placeholder == "{x}") {
      std::snprintf(digits, sizeof digits, "0x%" PRIx64, number);
    } else if (placeholder == "{}") {
      std::snprintf(digits, sizeof digits, "%" PRIu64, number);
    } else if (number >> 20 == 0) {
      std::snprintf(digits, sizeof digits, "%" PRIu64 " bytes", number);
    } else {
      std::snprintf(digits, sizeof digits, "%" PRIu64 " bytes (%" PRIu64 " MiB)", number, number >> 20);
    }
    put(digits);
  }

  size_t finish() {
    if (!out_.empty()) out_[std::min(length_, out_.size() - 1)] = '\0';
    return length_;
  }

 private:
  std::span<char> out_;
  size_t length_ = 0;
};

}  // namespace

const char* to_string(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument: return "invalid_argument";
    case ErrorCode::out_of_bounds: return "out_of_bounds";
    case ErrorCode::not_allocated: return "not_allocated";
    case ErrorCode::out_of_space: return "out_of_space";
    case ErrorCode::resize_needed: return "resize_needed";
    case ErrorCode::busy: return "busy";
    case ErrorCode::unsupported: return "unsupported";
    case ErrorCode::limit_exceeded: return "limit_exceeded";
    case ErrorCode::out_of_device_memory: return "out_of_device_memory";
    case ErrorCode::out_of_host_memory: return "out_of_host_memory";
    case ErrorCode::device_lost: return "device_lost";
    case ErrorCode::driver_failure: return "driver_failure";
    case ErrorCode::shut_down: return "shut_down";
  }
  return "unknown";
}

size_t Error::format(std::span<char> out) const {
  Writer writer(out);
  size_t next = 0;
  for (size_t clause = 0; clause < clause_count_; ++clause) {
    if (clause > 0) writer.put("; ");
    std::string_view text = clauses_[clause];
    while (next < argument_count_) {
      const size_t open = text.find('{');
      const size_t close = text.find('}', open);
      if (close == std::string_view::npos) break;
      writer.put(text.substr(0, open));
      writer.put(text.substr(open, close + 1 - open), arguments_[next++]);
      text.remove_prefix(close + 1);
    }
    writer.put(text);
  }
  return writer.finish();
}

void Error::print() const {
  char text[1024];
  format(text);
  std::fprintf(stderr, "pave: %s\n", text);
}

void Error::abort() const {
  print();
  std::abort();
}

}  // namespace pave
