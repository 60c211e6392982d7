#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>

namespace pave::tool {

/// Reads a file or a pipe, and stops with an exception as soon as it is known to exceed `limit`.
[[nodiscard]] std::string read_file(const std::filesystem::path& path, size_t limit);

struct Output {
  std::filesystem::path path;
  std::function<void(std::ostream&)> write;
};

/// Writes all of the outputs, or throws and leaves every file as it was. A replaced file keeps its
/// permissions and the symbolic links to it. A pipe or a device is written to directly.
void write_files(std::span<const Output> outputs);

/// Whether two paths lead to one file, which need not exist yet.
[[nodiscard]] bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace pave::tool
