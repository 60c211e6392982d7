#pragma once

#include <span>

#include "scene/scene.h"

namespace pave::tool {

/// A bar on standard error, if that is a terminal. It erases itself when it goes.
class ProgressBar {
 public:
  explicit ProgressBar(const char* label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(double fraction) const;

 private:
  const char* label_;
  bool visible_;
};

void print_table(std::span<const SceneResult> results);
/// Held against live memory over the frames, a panel for each backing, all to one scale.
void print_chart(std::span<const SceneResult> results);

}  // namespace pave::tool
