#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "report/dump.h"

namespace pave::tool {

struct TitledDump {
  std::string title;
  Dump dump;
};

/// Writes one HTML file that shows the last of the dumps, and, if there are two, what grew since the first.
void write_page(std::ostream& out, std::span<const TitledDump> dumps);

}  // namespace pave::tool
