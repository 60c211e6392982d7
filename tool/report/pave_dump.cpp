#include "report/bad_dump.h"
#include "report/readers.h"
#include "report/shape.h"

namespace pave::tool {
namespace {

using namespace shape;

/// Each element of a list is read into the member of its type, and then appended to where it belongs.
class PaveReader {
 public:
  Dump read(std::string_view json) && {
    shape::read(
        json, record("", {text("api", dump_.api), number("frame", dump_.frame), parts(dump_.memory), totals(),
                          list("heaps", heap()), list("types", type()), list("categories", category()),
                          list("owners", owner()), list("blocks", block()), list("history", moment())}));
    return std::move(dump_);
  }

 private:
  static Shape parts(Dump::Parts& memory) {
    std::vector<Shape> members;
    members.reserve(Dump::parts.size());
    for (const Dump::Part& part : Dump::parts) members.push_back(number(part.name, memory.*part.bytes));
    return record("memory", std::move(members));
  }

  Shape totals() {
    Dump::Totals& all = dump_.totals;
    return record("totals",
                  {number("peak_held", all.peak_held), number("reserved", all.reserved),
                   number("allocate_calls", all.allocate_calls), number("free_calls", all.free_calls),
                   number("bind_batches", all.bind_batches), number("bind_ranges", all.bind_ranges)});
  }

  Shape heap() {
    return record(
        "",
        {number("size", heap_.size), number("budget", heap_.budget), number("usage", heap_.usage),
         flag("device_local", heap_.device_local), number("peak_held", heap_.peak_held), parts(heap_.memory)},
        append(heap_, dump_.heaps));
  }

  Shape type() {
    return record("",
                  {number("heap", type_.heap), list("flags", text("", word_, append(word_, type_.flags)))},
                  append(type_, dump_.types));
  }

  Shape category() {
    return record(
        "",
        {number("id", category_.id), optional(text("name", category_.name)), number("count", category_.count),
         number("live", category_.live), number("retiring", category_.retiring)},
        append(category_, dump_.categories));
  }

  Shape owner() {
    return record("",
                  {number("id", owner_.id), text("kind", owner_.kind), optional(text("name", owner_.name)),
                   optional(number("category", owner_.category)), parts(owner_.memory),
                   optional(text("backing", owner_.backing)), optional(number("size", owner_.size)),
                   optional(number("granule", owner_.granule)), optional(list("pages", run()))},
                  append(owner_, dump_.owners));
  }

  Shape run() {
    return record("",
                  {number("offset", run_.offset), number("size", run_.size), number("block", run_.block),
                   number("block_offset", run_.block_offset), number("used", run_.used), state(run_.state)},
                  append(run_, owner_.pages));
  }

  Shape block() {
    return record("",
                  {number("id", block_.id), number("owner", block_.owner), number("type", block_.type),
                   number("size", block_.size), list("ranges", range())},
                  append(block_, dump_.blocks));
  }

  Shape range() {
    const auto take_kind = [this] {
      if (word_ != "buffer" && word_ != "image") throw BadDump("'{}' is not buffer or image", word_);
      range_.kind = word_ == "buffer" ? Dump::Resource::buffer : Dump::Resource::image;
    };
    return record("",
                  {number("offset", range_.offset), number("size", range_.size),
                   optional(state(range_.state)), optional(text("kind", word_, take_kind)),
                   optional(text("name", range_.name)), optional(number("category", range_.category)),
                   optional(number("count", range_.count)), optional(number("owner", range_.owner))},
                  append(range_, block_.ranges));
  }

  Shape state(Dump::State& target) {
    return text("state", word_, [this, &target] {
      if (word_ == "retiring") {
        target = Dump::State::retiring;
      } else if (word_ == "lingering") {
        target = Dump::State::lingering;
      } else if (word_ != "live") {
        throw BadDump("'{}' is not live, retiring or lingering", word_);
      }
    });
  }

  Shape moment() {
    return record("",
                  {number("frame", moment_.frame), number("live", moment_.live),
                   number("retiring", moment_.retiring), number("held", moment_.held)},
                  append(moment_, dump_.history));
  }

  Dump dump_;
  Dump::Heap heap_;
  Dump::Type type_;
  Dump::Category category_;
  Dump::Owner owner_;
  Dump::Run run_;
  Dump::Block block_;
  Dump::Range range_;
  Dump::Moment moment_;
  std::string word_;
};

}  // namespace

Dump read_pave_dump(std::string_view json) { return PaveReader().read(json); }

}  // namespace pave::tool
