#include "suites.h"

namespace pave::bench {

void run_binning(const Options& /*options*/, Report& /*report*/) {}

}  // namespace pave::bench
