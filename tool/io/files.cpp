#include "io/files.h"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <list>
#include <random>
#include <stdexcept>
#include <system_error>

#include "text.h"

namespace pave::tool {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, std::string_view cause) {
  throw std::runtime_error(fmt::format("cannot {} {}: {}", verb, path.string(), cause));
}

/// Streams keep no cause of their own, but every implementation leaves one in errno.
std::error_code stream_error() { return {errno != 0 ? errno : EIO, std::generic_category()}; }

void write_to(const fs::path& path, const Output& output) {
  errno = 0;
  std::ofstream stream(path, std::ios::binary);
  if (stream) output.write(stream);
  stream.close();
  if (!stream) throw std::system_error(stream_error());
}

/// A fresh name in the target's folder, since a rename is atomic only within one file system. Whatever still
/// has the name at the end is removed.
class Temporary {
 public:
  explicit Temporary(const fs::path& target) {
    std::random_device random;
    path_ = target.parent_path() / fmt::format(".pave-{:08x}{:08x}.tmp", random(), random());
  }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() {
    std::error_code ignored;
    fs::remove(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// A file's next contents, written in full beside it. Failures are thrown as std::system_error.
class Replacement {
 public:
  explicit Replacement(const Output& output)
      : target_(fs::weakly_canonical(fs::absolute(output.path))), next_(target_), previous_(target_) {
    // A rename would go through even where the file is read-only.
    errno = 0;
    if (fs::exists(target_) && !std::ofstream(target_, std::ios::app))
      throw std::system_error(stream_error());
    write_to(next_.path(), output);
    if (fs::exists(target_)) fs::permissions(next_.path(), fs::status(target_).permissions());
  }

  void keep_previous() const {
    if (fs::exists(target_)) fs::copy_file(target_, previous_.path());
  }

  void apply() const { fs::rename(next_.path(), target_); }

  void undo() const {
    std::error_code ignored;
    if (fs::exists(previous_.path(), ignored)) {
      fs::rename(previous_.path(), target_, ignored);
    } else {
      fs::remove(target_, ignored);
    }
  }

  [[nodiscard]] const fs::path& target() const { return target_; }

 private:
  fs::path target_;
  Temporary next_;
  Temporary previous_;
};

void apply_all(const std::list<Replacement>& replacements) {
  for (auto each = replacements.begin(); each != replacements.end(); ++each) {
    try {
      if (&*each != &replacements.back()) each->keep_previous();
      each->apply();
    } catch (const std::system_error& error) {
      for (auto applied = replacements.begin(); applied != each; ++applied) applied->undo();
      fail("write", each->target(), error.code().message());
    }
  }
}

}  // namespace

std::string read_file(const fs::path& path, size_t limit) {
  const std::string too_large = "it is larger than the limit of " + bytes_text(limit);
  std::error_code unknown;
  if (fs::is_directory(path, unknown)) fail("read", path, "it is a folder");
  if (const uintmax_t size = fs::file_size(path, unknown); !unknown && size > limit)
    fail("read", path, too_large);

  errno = 0;
  std::ifstream stream(path, std::ios::binary);
  std::string bytes;
  for (std::string piece(size_t{1} << 16, '\0'); stream;) {
    stream.read(piece.data(), std::ssize(piece));
    const auto count = static_cast<size_t>(stream.gcount());
    if (count > limit - bytes.size()) fail("read", path, too_large);
    bytes.append(piece, 0, count);
  }
  if (!stream.eof()) fail("read", path, stream_error().message());
  return bytes;
}

void write_files(std::span<const Output> outputs) {
  std::list<Replacement> replacements;
  for (const Output& output : outputs) {
    try {
      if (fs::is_other(output.path)) {
        write_to(output.path, output);
      } else {
        replacements.emplace_back(output);
      }
    } catch (const std::system_error& error) {
      fail("write", output.path, error.code().message());
    }
  }
  apply_all(replacements);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  const fs::path place = fs::weakly_canonical(fs::absolute(a), error);
  return !error && place == fs::weakly_canonical(fs::absolute(b), error);
}

}  // namespace pave::tool
