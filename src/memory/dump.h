#pragma once

#include "algorithms/json_writer.h"

namespace pave::core {

class Context;

/// Writes docs/dump-format.md. The caller holds no lock.
[[nodiscard]] Result<> write_dump(Context& context, JsonWriter& json);

}  // namespace pave::core
