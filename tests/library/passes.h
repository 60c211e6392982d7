#pragma once

// What the passes of a render graph do, in terms that suit both APIs. Each API's folder has a passes.cpp.

#include <ostream>
#include <string>

#include "library/native.h"

namespace pave::test {

/// An `attachment` is only ever rendered to, so it may have lazily allocated memory.
enum class Role { color, depth, attachment, storage_image, scratch_buffer };
enum class Action { render, compute_write, copy_write, pixel_read, compute_read, copy_read };

constexpr bool is_write(Action action) { return action < Action::pixel_read; }

/// A square image of four bytes a texel, or a buffer of as many bytes.
struct Form {
  Role role = Role::scratch_buffer;
  uint32_t side = 512;
};

/// A device that allows aliasing, and the kind of barriers to use on it.
struct AliasSetting {
  std::string name;
  RigSetup setup;
  bool has_async_queues = true;
  bool enhanced_barriers = false;

  friend void PrintTo(const AliasSetting& setting, std::ostream* out) { *out << setting.name; }
};

/// The first is the discrete card.
std::vector<AliasSetting> alias_settings();

api::Transient transient_of(const AliasSetting& setting, Form form, Action first, Action last);
/// It is ready for `Action::compute_write`, once `PassRecorder::start` has been called for it.
api::Alias alias_of(Form form, uint64_t offset = 0);

/// Queue 0 does graphics, and 1 and 2 only compute.
Commands begin_for_queue(fake::Device& gpu, uint32_t queue);

/// Records what an application does with one resource of a set.
struct PassRecorder {
  /// Readies a persistent resource or an alias made by hand for `Action::compute_write`, after all other
  /// work.
  void start() const;
  /// Writes the tag, or expects it.
  void use(Action action, uint64_t tag) const;
  /// As narrow as it can be, so that it does not stand in for an activation.
  void barrier(Action from, Action to) const;

  fake::Device& gpu;
  const AliasSetting& setting;
  Commands commands;
  const api::Aliases& set;
  size_t index;
  Role role;
};

}  // namespace pave::test
