#pragma once

// The program's only platform-specific code.

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace pave::tool {

inline bool stderr_is_terminal() {
#ifdef _WIN32
  return _isatty(2) != 0;
#else
  return isatty(2) != 0;
#endif
}

}  // namespace pave::tool
