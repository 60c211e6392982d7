#include <stdexcept>

#include "commands.h"
#include "io/files.h"
#include "report/bad_dump.h"
#include "report/page.h"

namespace pave::tool {
namespace {

TitledDump open_dump(const std::string& path) {
  try {
    return {std::filesystem::path(path).filename().string(), read_dump(read_file(path, Dump::max_bytes))};
  } catch (const BadDump& error) {
    throw std::runtime_error(path + ": " + error.what());
  }
}

}  // namespace

int report(const ReportOptions& options) {
  if (options.output.empty()) throw std::runtime_error("the name of the output file is empty");
  std::vector<TitledDump> dumps;
  for (const std::string& path : options.dumps) {
    if (is_same_file(options.output, path)) throw std::runtime_error("--output would overwrite a dump");
    dumps.push_back(open_dump(path));
  }
  const Output page = {options.output, [&](std::ostream& out) { write_page(out, dumps); }};
  write_files({&page, 1});
  return 0;
}

}  // namespace pave::tool
