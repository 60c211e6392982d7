#pragma once

#include <pave/result.h>

#include <cstdint>
#include <utility>

namespace pave {

template <class Api>
struct BasicPoint;
template <class Api>
class BasicSparseBuffer;
template <class Api>
class BasicArena;

namespace core {
class Compactor;
}

/// One step in the compaction of a sparse buffer or arena, between its two halves: some granules have been
/// copied out, and `finish` gives them other memory and copies them back. No address changes. Each API names
/// it `Compaction`.
///
/// From the copy out until the copy back, no other work may use that buffer, on any queue. Calls that record
/// nothing, such as `commit`, `free` and `advance`, go on as usual, on any thread.
///
/// Nothing has moved before `finish`, so dropping a step is safe at any time, and wastes only its copy out.
template <class Api>
class BasicCompaction {
 public:
  BasicCompaction() = default;
  BasicCompaction(BasicCompaction&& other) noexcept : compactor_(std::exchange(other.compactor_, nullptr)) {}
  BasicCompaction& operator=(BasicCompaction&& other) noexcept {
    BasicCompaction old(std::move(other));
    std::swap(compactor_, old.compactor_);
    return *this;
  }
  ~BasicCompaction();

  /// False if there was nothing worth moving, and once it is finished.
  explicit operator bool() const { return compactor_ != nullptr; }

  /// The bytes that each of its two copies covers.
  [[nodiscard]] uint64_t size() const;

  /// Records the copy back, between barriers, and leaves the rebind to the next `advance` or `submit_binds`.
  /// Submit `commands` without fail, behind a `ready` point obtained after this call.
  ///
  /// `copied_out` is what the submission with the copy out signals. The rebind waits for it, and every later
  /// `ready` for the rebind, so that work must have been submitted and depend on nothing that has not. A
  /// point is refused unless it has completed, or has been given to `advance` or to a recording's `close`.
  ///
  /// If it fails, the step stays open.
  [[nodiscard]] Result<> finish(typename Api::CommandList commands, const BasicPoint<Api>& copied_out);

 private:
  friend BasicSparseBuffer<Api>;
  friend BasicArena<Api>;
  explicit BasicCompaction(core::Compactor* compactor) : compactor_(compactor) {}

  core::Compactor* compactor_ = nullptr;
};

}  // namespace pave
