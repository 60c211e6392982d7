#pragma once

#include <pave/diagnostics.h>

#include "memory/frames.h"
#include "memory/label.h"

namespace pave::core {

/// What `Diagnostics` do to one allocation: its events, its fills and its guard. The guard follows the bytes
/// that were asked for, in room that the pool has left for it.
class Watch final : Reader {
 public:
  [[nodiscard]] static Result<Watch*> start(Label& label, bool is_external);
  Watch(Label& label, bool is_external);
  /// Looks at it once more when it has retired, and then frees itself and the label.
  void end(bool now);

  /// Reports a guard that has changed.
  [[nodiscard]] bool is_intact() const;
  void report_leak() const;

 private:
  void read() override;
  void at_shutdown() override { read(); }
  [[nodiscard]] MemoryEvent event() const;
  [[nodiscard]] Result<> fill(ByteRange range, std::byte pattern) const;

  Context& context_;
  Label& label_;
  const bool fills_;
  const ByteRange guard_;
};

}  // namespace pave::core
