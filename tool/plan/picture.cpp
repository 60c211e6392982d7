#include "plan/picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ostream>

#include "io/printable.h"
#include "text.h"

namespace pave::tool {
namespace {

// The picture brings its own background, so it is legible even where the viewer ignores the media query. The
// buffers are pale in both schemes, and their names are always dark.
constexpr std::string_view style = R"(<style>
text { font-family: system-ui, "Segoe UI", Helvetica, Arial, sans-serif }
.page { fill: #ffffff } .plot { fill: #f3f5f7 } .grid { stroke: #d5dae0 } .rest { fill: #97a3b0 }
.heading { fill: #1f2328 } .axis { fill: #57606a } .buffers { stroke: #39424c } .bound { stroke: #cf222e }
.names { fill: #14181d; pointer-events: none }
@media (prefers-color-scheme: dark) {
  .page { fill: #0d1117 } .plot { fill: #171d26 } .grid { stroke: #303843 } .rest { fill: #66727f }
  .heading { fill: #e6edf3 } .axis { fill: #9ba6b2 } .buffers { stroke: #0d1117 } .bound { stroke: #ff5c57 }
}
</style>
)";

constexpr std::string_view palette[] = {"#9ecbf0", "#f7c98b", "#a9dcae", "#d3bdf0", "#f3e395",
                                        "#92d9d6", "#f3b8cf", "#cbdc94", "#b7c2f5", "#dfc8b2"};

std::string_view colour_of(size_t row) { return palette[row % std::size(palette)]; }

constexpr int left_margin = 84;
constexpr int right_margin = 28;
constexpr int top_margin = 76;
constexpr int bottom_margin = 56;

/// In pixels, from the top left corner of the plot.
struct Box {
  double x, y, width, height;

  [[nodiscard]] double area() const { return width * height; }
};

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    switch (c) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      default: result += c;
    }
  }
  return result;
}

/// In ems, and on the generous side, since the font is the viewer's choice.
double text_width(std::string_view utf8) {
  double width = 0;
  for (const char c : utf8) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0xE0 || std::string_view("mwMW@%").find(c) != std::string_view::npos) {
      width += 1;
    } else if (byte >= 0xC0 || (c >= 'A' && c <= 'Z')) {
      width += 0.75;
    } else if (byte < 0x80) {
      width += std::string_view("fijlrt .,:").find(c) != std::string_view::npos ? 0.38 : 0.63;
    }
  }
  return width;
}

/// The least of 1, 2, 5, 10, 20, ... that divides `span` into at most `parts`.
uint64_t round_step(uint64_t span, uint64_t parts) {
  for (uint64_t power = 1;; power *= 10) {
    for (const uint64_t step : {power, 2 * power, 5 * power}) {
      if (span / step <= parts) return step;
    }
  }
}

class Picture {
 public:
  Picture(std::ostream& out, const Sheet& sheet, const Solution& solution)
      : out_(out),
        sheet_(sheet),
        solution_(solution),
        width_(is_crowded() ? 1400 : 860),
        height_(is_crowded() ? 860 : 520),
        top_address_(std::max<uint64_t>(solution.plan.height, 1)) {
    if (sheet.items.empty()) return;
    first_time_ = std::ranges::min(sheet.items, {}, &PlanItem::begin).begin;
    duration_ = std::max<uint64_t>(std::ranges::max(sheet.items, {}, &PlanItem::end).end - first_time_, 1);
  }

  void draw() const {
    const std::vector<size_t> rows = rows_with_largest_first();
    const auto named = std::span(rows).first(std::min(rows.size(), max_named_buffers));
    const auto rest = std::span(rows).subspan(named.size());

    print(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-size="12">)",
        left_margin + width_ + right_margin, top_margin + height_ + bottom_margin);
    out_ << style;
    print(R"(<rect class="page" width="100%" height="100%"/>)");
    print(R"svg(<g transform="translate({} {})">)svg", left_margin, top_margin);
    print(R"(<rect class="plot" width="{}" height="{}"/>)", width_, height_);
    draw_heading(rest.size());
    draw_time_axis();
    draw_address_axis();
    if (!rest.empty()) draw_merged(rest);
    draw_buffers(named);
    draw_bound();
    print(R"(<g class="names" text-anchor="middle">)");
    for (const size_t row : named) draw_name(row);
    print("</g>\n</g>\n</svg>");
  }

 private:
  template <class... Args>
  void print(fmt::format_string<Args...> line, Args&&... args) const {
    out_ << fmt::format(line, std::forward<Args>(args)...) << '\n';
  }

  [[nodiscard]] bool is_crowded() const { return sheet_.items.size() > 60; }

  [[nodiscard]] double x_of(uint64_t time) const {
    return static_cast<double>(time - first_time_) / static_cast<double>(duration_) * width_;
  }

  [[nodiscard]] double y_of(uint64_t address) const {
    return (1 - static_cast<double>(address) / static_cast<double>(top_address_)) * height_;
  }

  [[nodiscard]] Box box_of(size_t row) const {
    const PlanItem& item = sheet_.items[row];
    const uint64_t offset = solution_.offsets[row];
    const double x = x_of(item.begin);
    const double y = y_of(offset + item.size);
    return {x, y, x_of(item.end) - x, y_of(offset) - y};
  }

  /// Those that get names come first, in the file's order.
  [[nodiscard]] std::vector<size_t> rows_with_largest_first() const {
    std::vector<size_t> rows(sheet_.items.size());
    std::iota(rows.begin(), rows.end(), size_t{0});
    if (rows.size() <= max_named_buffers) return rows;
    const auto cut = rows.begin() + max_named_buffers;
    std::ranges::nth_element(rows, cut, {}, [&](size_t row) { return std::pair(-box_of(row).area(), row); });
    std::sort(rows.begin(), cut);
    return rows;
  }

  void draw_heading(size_t merged) const {
    const size_t count = sheet_.items.size();
    print(R"(<text class="heading" y="-44" font-size="18" font-weight="600">{} {} in {}</text>)", count,
          count == 1 ? "buffer" : "buffers", bytes_text(solution_.plan.height));
    print(R"(<text class="axis" y="-22" font-size="13">{} with no sharing.{}</text>)",
          bytes_text(sheet_.unshared),
          merged == 0 ? "" : fmt::format(" The {} smallest are merged, in grey.", merged));
  }

  void draw_time_axis() const {
    const size_t digits = std::to_string(first_time_ + duration_).size();
    const uint64_t step = round_step(duration_, static_cast<uint64_t>(width_) / (24 + 10 * digits));
    // Counted from the first time, so that nothing overflows when the clock is near its end.
    const uint64_t lead = (step - first_time_ % step) % step;
    for (uint64_t tick = 0; tick <= (duration_ - lead) / step; ++tick) {
      const uint64_t time = first_time_ + lead + tick * step;
      const std::string label = std::to_string(time);
      const double last_middle = width_ + right_margin - 6 * text_width(label);
      print(R"(<path class="grid" d="M{:.2f} 0v{}"/>)", x_of(time), height_ + 5);
      if (x_of(time) > last_middle) break;
      print(R"(<text class="axis" x="{:.2f}" y="{}" text-anchor="middle">{}</text>)", x_of(time),
            height_ + 20, label);
    }
    print(R"(<text class="axis" x="{}" y="{}" text-anchor="middle">time</text>)", width_ / 2, height_ + 42);
  }

  void draw_address_axis() const {
    uint64_t step = 1;
    // With no more ticks than this, three digits name each exactly.
    while (top_address_ / step > 8) step *= 2;
    for (uint64_t tick = 0; tick <= top_address_ / step; ++tick) {
      const double y = y_of(tick * step);
      print(R"(<path class="grid" d="M-5 {:.2f}H{}"/>)", y, width_);
      print(R"(<text class="axis" x="-9" y="{:.2f}" text-anchor="end">{}</text>)", y + 4,
            bytes_text(tick * step));
    }
    print(
        R"svg(<text class="axis" transform="rotate(-90)" x="{}" y="-68" text-anchor="middle">address</text>)svg",
        -height_ / 2);
  }

  /// Its label is above the plot, where it covers no buffer.
  void draw_bound() const {
    const uint64_t bound = solution_.plan.lower_bound;
    print(R"(<path class="bound" stroke-width="2" stroke-dasharray="7 4" d="M0 {:.2f}H{}M{} -26h29"/>)",
          y_of(bound), width_, width_ - 29);
    print(R"(<text class="axis" x="{}" y="-22" font-size="13" text-anchor="end">lower bound, {}</text>)",
          width_ - 37, bytes_text(bound));
  }

  void draw_buffers(std::span<const size_t> rows) const {
    print(R"(<g class="buffers" stroke-width="{}">)", is_crowded() ? 0.4 : 0.8);
    for (const size_t row : rows) {
      const PlanItem& item = sheet_.items[row];
      const Box box = box_of(row);
      // An outline would be all that is seen of a sliver.
      const bool is_sliver = std::min(box.width, box.height) < 1;
      print(R"(<rect x="{:.2f}" y="{:.2f}" width="{:.4g}" height="{:.4g}" fill="{}"{}>)"
            "<title>{}: {} at offset {}, live in [{}, {})</title></rect>",
            box.x, box.y, box.width, box.height, colour_of(row), is_sliver ? R"( stroke="none")" : "",
            escaped(printable(sheet_.id(row), 256)), bytes_text(item.size), solution_.offsets[row],
            item.begin, item.end);
    }
    print("</g>");
  }

  /// As large as fits, along the box if it can be and upright if not; failing both, cut short or left out.
  void draw_name(size_t row) const {
    constexpr double smallest_font = 7;
    constexpr double largest_font = 13;
    constexpr size_t shortest_cut = 6;
    const Box box = box_of(row);
    if (std::min(box.width, box.height) < smallest_font) return;

    for (size_t limit = 80; limit >= shortest_cut; limit -= 1 + limit / 8) {
      const std::string name = printable(sheet_.id(row), limit);
      const auto font_within = [&](double length, double thickness) {
        return std::min({largest_font, (length - 4) / text_width(name), thickness - 1});
      };
      const double level = font_within(box.width, box.height);
      const double upright = font_within(box.height, box.width);
      const bool is_upright = level < 9 && upright > level;
      const double font = is_upright ? upright : level;
      if (font < smallest_font) continue;
      print(R"svg(<text transform="translate({:.2f} {:.2f}){}" y="{:.1f}" font-size="{:.1f}"{}>{}</text>)svg",
            box.x + box.width / 2, box.y + box.height / 2, is_upright ? " rotate(-90)" : "", 0.33 * font,
            font, halo(row, box), escaped(name));
      return;
    }
  }

  /// Keeps the bound's line from striking a name through.
  [[nodiscard]] std::string halo(size_t row, const Box& box) const {
    const double bound = y_of(solution_.plan.lower_bound);
    if (bound < box.y + 1 || bound > box.y + box.height - 1) return "";
    return fmt::format(R"( stroke="{}" stroke-width="4" stroke-linejoin="round" paint-order="stroke")",
                       colour_of(row));
  }

  /// One path over the pixels that any of the buffers touches. Each box marks only its four corners, and
  /// running sums fill it in, so its cost does not depend on its size.
  void draw_merged(std::span<const size_t> rows) const {
    const auto columns = static_cast<size_t>(width_) + 2;
    const auto lines = static_cast<size_t>(height_) + 2;
    std::vector<int> corners(columns * lines);
    const auto mark = [&](double x, double y, int sign) {
      corners[static_cast<size_t>(y) * columns + static_cast<size_t>(x)] += sign;
    };
    for (const size_t row : rows) {
      const Box box = box_of(row);
      const double right = std::ceil(box.x + box.width);
      const double bottom = std::ceil(box.y + box.height);
      if (box.area() == 0) continue;
      mark(box.x, box.y, 1);
      mark(right, box.y, -1);
      mark(box.x, bottom, -1);
      mark(right, bottom, 1);
    }

    std::string path;
    std::vector<int> edges(columns);
    for (size_t y = 0; y < lines; ++y) {
      int depth = 0;
      for (size_t x = 0; x < columns; ++x) {
        edges[x] += corners[y * columns + x];
        const bool was_covered = depth > 0;
        depth += edges[x];
        if (depth > 0 && !was_covered) path += fmt::format("M{} {}v1", x, y);
        if (depth == 0 && was_covered) path += fmt::format("H{}v-1z", x);
      }
    }
    print(R"(<path class="rest" shape-rendering="crispEdges" d="{}"/>)", path);
  }

  std::ostream& out_;
  const Sheet& sheet_;
  const Solution& solution_;
  int width_;
  int height_;
  uint64_t top_address_;
  uint64_t first_time_ = 0;
  uint64_t duration_ = 1;
};

}  // namespace

void write_svg(std::ostream& out, const Sheet& sheet, const Solution& solution) {
  Picture(out, sheet, solution).draw();
}

}  // namespace pave::tool
