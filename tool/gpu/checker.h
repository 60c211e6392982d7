#pragma once

#include "gpu/tally.h"
#include "pattern.comp.h"

namespace pave::tool {

/// Writes patterns to buffers and checks them, with a shader that sees each range through a descriptor. It
/// has an allocator of its own, to stay out of the caller's figures. Idle the GPU before it goes.
template <class Harness>
class Checker {
 public:
  using Commands = typename Harness::Api::CommandList;

  /// Fit for a descriptor, and under 16 MiB.
  struct Range {
    typename Harness::Api::Buffer buffer;
    uint64_t offset;
    uint64_t size;
  };

  explicit Checker(const Harness& harness)
      : allocator_(harness.create_allocator()), right_(allocator_), kernel_(harness, pattern_shader) {}

  /// Patterns with different seeds differ in every word.
  void write(Commands commands, const Range& range, uint32_t seed) { run(commands, range, seed, false); }
  void check(Commands commands, const Range& range, uint32_t seed) {
    checked_ += range.size / sizeof(uint32_t);
    run(commands, range, seed, true);
  }

  /// The words that all checks so far did not find right. Their frames must have completed.
  [[nodiscard]] uint64_t wrong_words() const { return checked_ - right_.read(); }

 private:
  // These mirror pattern.comp.
  static constexpr uint32_t group_size = 64;
  struct Arguments {
    uint32_t count, seed, checks;
  };

  void run(Commands commands, const Range& range, uint32_t seed, bool checks) {
    const auto count = static_cast<uint32_t>(range.size / sizeof(uint32_t));
    kernel_.bind(range.buffer, range.offset, range.size);
    kernel_.dispatch(commands, (count + group_size - 1) / group_size, Arguments{count, seed, checks},
                     {.writes = {right_.slice()}});
  }

  typename Harness::Allocator allocator_;
  Tally<Harness> right_;
  typename Harness::Kernel kernel_;
  uint64_t checked_ = 0;
};

}  // namespace pave::tool
