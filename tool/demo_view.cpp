#include "demo_view.h"

#include <fmt/core.h>

#include <cstdio>

#include "terminal.h"
#include "text.h"

namespace pave::tool {
namespace {

constexpr size_t bar_width = 40;
constexpr size_t panel_width = 16;
constexpr size_t panel_height = 8;

std::string mebibytes(uint64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / 1_MiB);
}

/// The character for one cell, where `row` counts up from 1.
const char* cell(const SceneResult& result, size_t column, size_t row, uint64_t top) {
  const size_t count = result.frames.size();
  const size_t first = count * column / panel_width;
  const auto frames = std::span(result.frames).subspan(first, count * (column + 1) / panel_width - first);
  const auto reaches = [&](uint64_t SceneResult::Frame::* bytes) {
    const uint64_t most = std::ranges::max(frames, {}, bytes).*bytes;
    return most * panel_height * 2 >= top * (2 * row - 1);
  };
  if (reaches(&SceneResult::Frame::live_bytes)) return "█";
  if (reaches(&SceneResult::Frame::held_bytes)) return "░";
  return row == 1 ? "▁" : " ";
}

}  // namespace

ProgressBar::ProgressBar(const char* label) : label_(label), visible_(stderr_is_terminal()) { show(0); }

ProgressBar::~ProgressBar() {
  if (visible_) std::fprintf(stderr, "\r%*s\r", static_cast<int>(bar_width) + 20, "");
}

void ProgressBar::show(double fraction) const {
  if (!visible_) return;
  const std::string done(static_cast<size_t>(fraction * bar_width), '#');
  fmt::print(stderr, "\r{:10} [{:{}}] {:3.0f}%", label_, done, bar_width, fraction * 100);
}

void print_table(std::span<const SceneResult> results) {
  const auto row = [&](const char* label, const auto& value) {
    fmt::print("{:20}", label);
    for (const SceneResult& result : results) fmt::print("{:>14}", value(result));
    fmt::print("\n");
  };
  row("", [](const SceneResult& r) { return to_string(r.backing); });
  row("live at the peak", [](const SceneResult& r) { return mebibytes(r.live_bytes_peak()); });
  row("held at the peak", [](const SceneResult& r) { return mebibytes(r.held_bytes_peak); });
  row("live at the end", [](const SceneResult& r) { return mebibytes(r.frames.back().live_bytes); });
  row("held at the end", [](const SceneResult& r) { return mebibytes(r.frames.back().held_bytes); });
  row("address changes", [](const SceneResult& r) { return r.address_changes; });
  row("copied", [](const SceneResult& r) { return mebibytes(r.bytes_copied); });
  row("worst frame",
      [](const SceneResult& r) { return fmt::format("{:.2f} ms", r.worst_frame().us() / 1000); });
  row("every byte right", [](const SceneResult& r) { return r.verified() ? "yes" : "NO"; });
}

void print_chart(std::span<const SceneResult> results) {
  const uint64_t top = std::ranges::max_element(results, {}, &SceneResult::held_bytes_peak)->held_bytes_peak;
  for (size_t row = panel_height; row > 0; --row) {
    fmt::print("{:>8}", row == panel_height ? bytes_text(top) : row == 1 ? "0" : "");
    for (const SceneResult& result : results) {
      fmt::print(" │");
      for (size_t column = 0; column < panel_width; ++column)
        fmt::print("{}", cell(result, column, row, top));
    }
    fmt::print("\n");
  }
  fmt::print("{:8}", "");
  for (const SceneResult& result : results) fmt::print("  {:{}}", to_string(result.backing), panel_width);
  fmt::print("\n{:10}█ live   ░ held but not live, over {} frames\n", "", results.front().frames.size() - 1);
}

}  // namespace pave::tool
