#include "suites.h"

namespace pave::bench {

void run_array(const Options& /*options*/, Report& /*report*/) {}

}  // namespace pave::bench
