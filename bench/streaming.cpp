#include "suites.h"

namespace pave::bench {

void run_streaming(const Options& /*options*/, Report& /*report*/) {}

}  // namespace pave::bench
