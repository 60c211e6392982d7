#include "report/page.h"

#include <charconv>
#include <ostream>

#include "io/printable.h"

namespace pave::tool {
namespace {

constexpr char page_bytes[] = {
#include "page.inc"
};

/// Writes JSON that is safe inside a script element, in the form that page/data.js describes.
class DataWriter {
 public:
  explicit DataWriter(std::ostream& out) : out_(out) {}

  void write(std::span<const TitledDump> dumps) && {
    put(dumps);
    out_ << text_;
  }

 private:
  void put(const TitledDump& titled) {
    const Dump& dump = titled.dump;
    object("title", printable(titled.title), "fromVma", dump.is_from_vma, "remark", dump.remark, "api",
           dump.api, "device", dump.device, "frame", dump.frame, "memory", dump.memory, "totals", dump.totals,
           "heaps", dump.heaps, "types", dump.types, "categories", dump.categories, "owners", dump.owners,
           "blocks", dump.blocks, "history", dump.history, "ranges", Columns{dump.blocks});
  }
  void put(const Dump::Parts& parts) {
    object("live", parts.live, "padding", parts.padding, "free", parts.free, "lingering", parts.lingering,
           "retiring", parts.retiring, "spare", parts.spare, "held", parts.held);
  }
  void put(const Dump::Totals& totals) {
    object("peakHeld", totals.peak_held, "reserved", totals.reserved, "allocateCalls", totals.allocate_calls,
           "freeCalls", totals.free_calls, "bindBatches", totals.bind_batches, "bindRanges",
           totals.bind_ranges);
  }
  void put(const Dump::Heap& heap) {
    object("size", heap.size, "budget", heap.budget, "usage", heap.usage, "peakHeld", heap.peak_held,
           "deviceLocal", heap.device_local, "memory", heap.memory);
  }
  void put(const Dump::Type& type) { object("heap", type.heap, "flags", type.flags); }
  void put(const Dump::Category& category) {
    object("id", category.id, "name", category.name, "count", category.count, "live", category.live,
           "retiring", category.retiring);
  }
  void put(const Dump::Owner& owner) {
    object("id", owner.id, "kind", owner.kind, "name", owner.name, "category", owner.category, "backing",
           owner.backing, "size", owner.size, "granule", owner.granule, "memory", owner.memory, "pages",
           owner.pages);
  }
  void put(const Dump::Run& run) {
    object("offset", run.offset, "size", run.size, "block", run.block, "blockOffset", run.block_offset,
           "used", run.used, "state", run.state);
  }
  void put(const Dump::Block& block) {
    object("id", block.id, "label", block.label, "owner", block.owner, "type", block.type, "size", block.size,
           "count", uint64_t{block.ranges.size()});
  }
  void put(const Dump::Moment& moment) {
    object("frame", moment.frame, "live", moment.live, "retiring", moment.retiring, "held", moment.held);
  }

  // Ranges are many, so each of their members is one list, which runs through all the blocks.
  struct Columns {
    const std::vector<Dump::Block>& blocks;
  };
  template <class T>
  struct Column {
    const std::vector<Dump::Block>& blocks;
    T Dump::Range::* member;
  };

  void put(const Columns& all) {
    using Range = Dump::Range;
    const auto of = [&]<class T>(T Range::* member) { return Column<T>{all.blocks, member}; };
    object("offset", of(&Range::offset), "size", of(&Range::size), "count", of(&Range::count), "category",
           of(&Range::category), "owner", of(&Range::owner), "state", of(&Range::state), "kind",
           of(&Range::kind), "name", of(&Range::name));
  }
  template <class T>
  void put(const Column<T>& column) {
    text_ += '[';
    for (const Dump::Block& block : column.blocks) {
      for (const Dump::Range& range : block.ranges) element(range.*column.member);
    }
    close(']');
  }

  void put(bool flag) { text_ += flag ? "true" : "false"; }
  void put(Dump::State state) { put(static_cast<uint64_t>(state)); }
  void put(Dump::Resource kind) { put(static_cast<uint64_t>(kind)); }
  void put(uint64_t number) {
    char digits[20] = {'-', '1'};
    text_.append(digits,
                 number == Dump::absent ? digits + 2 : std::to_chars(digits, std::end(digits), number).ptr);
  }
  /// Printable text has no control characters to escape. Without a '<', nothing can end the element.
  void put(const std::string& printable_text) {
    text_ += '"';
    for (const char c : printable_text) {
      if (c == '"' || c == '\\') text_ += '\\';
      if (c == '<') {
        text_ += "\\u003c";
      } else {
        text_ += c;
      }
    }
    text_ += '"';
  }

  template <class T>
  void put(const std::vector<T>& all) {
    put(std::span(all));
  }
  template <class T>
  void put(std::span<const T> all) {
    text_ += '[';
    for (const T& each : all) element(each);
    close(']');
  }

  /// Takes keys and values in turn.
  template <class... Rest>
  void object(const Rest&... members) {
    text_ += '{';
    put_members(members...);
    close('}');
  }
  template <class T, class... Rest>
  void put_members(const char* key, const T& value, const Rest&... rest) {
    text_.append("\"").append(key).append("\":");
    element(value);
    if constexpr (sizeof...(rest) > 0) put_members(rest...);
  }

  template <class T>
  void element(const T& value) {
    put(value);
    if (text_.size() >= piece_size) {
      out_ << text_;
      text_.clear();
    }
    text_ += ',';
  }
  void close(char bracket) {
    if (text_.ends_with(',')) text_.pop_back();
    text_ += bracket;
  }

  static constexpr size_t piece_size = size_t{1} << 16;

  std::ostream& out_;
  std::string text_;
};

}  // namespace

void write_page(std::ostream& out, std::span<const TitledDump> dumps) {
  const std::string_view page(page_bytes, sizeof page_bytes);
  constexpr std::string_view marker = "%DUMPS%";
  const size_t place = page.find(marker);
  out << page.substr(0, place);
  DataWriter(out).write(dumps);
  out << page.substr(place + marker.size());
}

}  // namespace pave::tool
