#include "memory/dump.h"

#include <tuple>

#include "memory/context.h"
#include "memory/survey.h"

namespace pave::core {
namespace {

constexpr uint64_t version = 1;
constexpr const char* purpose = "a dump";
/// Resources count from 3 up.
constexpr uint64_t chunks_owner = 1, zeros_owner = 2;
/// Slices that only alignment keeps apart are shown as one.
constexpr uint64_t largest_joined_gap = 255;

const char* name_of(Survey::State state) {
  return state == Survey::State::live ? "live" : state == Survey::State::retiring ? "retiring" : "lingering";
}

void write_parts(JsonWriter& json, const Statistics& parts) {
  json.begin_object("memory");
  json.number("live", parts.live_bytes);
  json.number("padding", parts.padding_bytes);
  json.number("free", parts.free_bytes);
  json.number("lingering", parts.lingering_bytes);
  json.number("retiring", parts.retiring_bytes);
  json.number("spare", parts.spare_bytes);
  json.number("held", parts.held_bytes);
  json.end_object();
}

/// Writes each owner as it comes, and keeps the blocks and their ranges for afterwards. All its sums are of
/// what it has written, so they hold whatever other threads are doing.
class Dump final : Survey {
 public:
  Dump(Context& context, JsonWriter& json)
      : context_(context), json_(json), blocks_(context.host), ranges_(context.host) {}

  /// Requires the locks of all resources, from here until `write_blocks` has used their names.
  void write_owner(const Resource& resource) {
    const Statistics account = resource.account();
    begin_owner(resource.number(), resource.kind(), account);
    if (resource.name()) json_.string("name", resource.name());
    if (resource.category() != 0) json_.number("category", resource.category());
    resource.survey(*this);
    end_pages();
    json_.end_object();
    resource.add_by_heap(account, heaps_);
    resource.add_by_category(account, categories_);
  }

  /// What the blocks hold beyond the resources' share.
  void write_other_owners() {
    Statistics unbinding;
    owner_ = chunks_owner;
    context_.chunks.survey(*this);
    for (const Entry& entry : ranges_) {
      if (entry.owner != chunks_owner) continue;
      const Statistics slot{.retiring_bytes = entry.range.bytes.size, .held_bytes = entry.range.bytes.size};
      add_parts(unbinding, slot);
      add_parts(heap_of(std::ranges::find(blocks_, entry.range.block, &Held::id)->type), slot);
    }
    const size_t chunks_end = blocks_.size();
    owner_ = zeros_owner;
    context_.zeros.survey(*this);
    const uint64_t zeros = blocks_.size() > chunks_end ? blocks_.back().size : 0;

    uint64_t held[Budgets::max_heaps] = {};
    for (const Held& each : blocks_) held[context_.device.types[each.type].heap] += each.size;
    uint64_t spare = 0;
    for (uint32_t heap = 0; heap < context_.device.heap_count; ++heap) {
      const uint64_t rest = held[heap] - heaps_[heap].held_bytes;
      add_parts(heaps_[heap], {.spare_bytes = rest, .held_bytes = rest});
      spare += rest;
    }
    add_parts(unbinding, {.spare_bytes = spare - zeros, .held_bytes = spare - zeros});
    begin_owner(chunks_owner, "chunks", unbinding);
    json_.end_object();
    if (zeros == 0) return;
    begin_owner(zeros_owner, "zeros", {.spare_bytes = zeros, .held_bytes = zeros});
    json_.end_object();
  }

  void write_blocks() {
    std::ranges::sort(blocks_, {}, &Held::id);
    std::ranges::sort(ranges_, {}, [](const Entry& entry) {
      return std::tuple(entry.range.block, entry.range.bytes.offset);
    });
    const Entry* next = ranges_.begin();
    json_.begin_list("blocks");
    for (const Held& each : blocks_) {
      json_.begin_object();
      json_.number("id", each.id);
      json_.number("owner", each.owner);
      json_.number("type", each.type);
      json_.number("size", each.size);
      json_.begin_list("ranges");
      for (; next != ranges_.end() && next->range.block == each.id; ++next) write_range(*next, each);
      json_.end_list();
      json_.end_object();
    }
    json_.end_list();
  }

  void write_sums(const Budgets& budgets) {
    Statistics total;
    json_.begin_list("heaps");
    for (uint32_t heap = 0; const HeapBudget& state : budgets) {
      HeapStatistics now;
      context_.heaps.describe(heap, now);
      json_.begin_object();
      json_.number("size", state.size);
      json_.number("budget", state.budget);
      json_.number("usage", state.usage);
      json_.boolean("device_local", state.device_local);
      json_.number("peak_held", now.peak_held_bytes);
      write_parts(json_, heaps_[heap]);
      json_.end_object();
      add_parts(total, heaps_[heap++]);
    }
    json_.end_list();
    write_parts(json_, total);

    const std::span<const char* const> names = context_.diagnostics.category_names;
    json_.begin_list("categories");
    for (uint32_t id = 0; id < max_categories; ++id) {
      const CategoryStatistics& category = categories_[id];
      if (category.count == 0 && category.held_bytes == 0) continue;
      json_.begin_object();
      json_.number("id", id);
      if (id < names.size() && names[id]) json_.string("name", names[id]);
      json_.number("count", category.count);
      json_.number("live", category.live_bytes);
      json_.number("retiring", category.retiring_bytes);
      json_.end_object();
    }
    json_.end_list();
  }

  [[nodiscard]] const Result<>& health() const { return health_; }

 private:
  struct Held {
    uint64_t id, owner, size;
    uint32_t type;
  };
  struct Entry {
    Range range;
    uint64_t owner;
    uint64_t count;
  };

  [[nodiscard]] bool is_detailed() const override { return true; }
  void fail(const Error& error) override { health_ = error; }
  void block(const Block& own) override { keep(blocks_, {own.id, owner_, own.size, own.type}); }
  void backing(uint32_t /*type*/, uint64_t /*size*/) override {}
  void arena(Backing kind) override { json_.string("backing", to_string(kind)); }

  void range(const Range& next) override {
    Entry* const last = next.is_slice && !ranges_.empty() ? &ranges_.back() : nullptr;
    if (last && last->range.block == next.block && last->range.state == next.state &&
        next.bytes.offset - last->range.bytes.end() <= largest_joined_gap) {
      last->range.bytes.size = next.bytes.end() - last->range.bytes.offset;
      ++last->count;
    } else {
      keep(ranges_, {next, owner_, 1});
    }
  }

  void reservation(uint64_t size, uint64_t granule) override {
    json_.number("size", size);
    json_.number("granule", granule);
    json_.begin_list("pages");
    run_ = Page();
  }

  void page(const Page& next) override {
    if (!run_) return;
    if (next.block == run_->block && next.state == run_->state && next.bytes.offset == run_->bytes.end() &&
        next.block_offset == run_->block_offset + run_->bytes.size) {
      run_->bytes.size += next.bytes.size;
      run_->used += next.used;
    } else {
      write_run(std::exchange(*run_, next));
    }
  }

  void end_pages() {
    if (!run_) return;
    write_run(*run_);
    json_.end_list();
    run_.reset();
  }

  void write_run(const Page& run) {
    if (run.bytes.size == 0) return;
    json_.begin_object();
    json_.number("offset", run.bytes.offset);
    json_.number("size", run.bytes.size);
    json_.number("block", run.block);
    json_.number("block_offset", run.block_offset);
    json_.number("used", run.used);
    json_.string("state", name_of(run.state));
    json_.end_object();
    range({run.block, {run.block_offset, run.bytes.size}, run.state});
  }

  void write_range(const Entry& entry, const Held& in) {
    const Range& own = entry.range;
    json_.begin_object();
    json_.number("offset", own.bytes.offset);
    json_.number("size", own.bytes.size);
    if (own.state != State::live) json_.string("state", name_of(own.state));
    if (own.kind != ObjectKind::none)
      json_.string("kind", own.kind == ObjectKind::buffer ? "buffer" : "image");
    if (*own.name) json_.string("name", own.name);
    if (own.category != 0) json_.number("category", own.category);
    if (entry.count > 1) json_.number("count", entry.count);
    if (entry.owner != in.owner) json_.number("owner", entry.owner);
    json_.end_object();
  }

  void begin_owner(uint64_t id, const char* kind, const Statistics& parts) {
    json_.begin_object();
    json_.number("id", owner_ = id);
    json_.string("kind", kind);
    write_parts(json_, parts);
  }

  template <class T>
  void keep(Vector<T>& list, const T& item) {
    if (health_) health_ = list.reserve(list.size() + 1, purpose);
    if (health_) list.push_back(item);
  }

  HeapStatistics& heap_of(uint32_t type) { return heaps_[context_.device.types[type].heap]; }

  Context& context_;
  JsonWriter& json_;
  Result<> health_;
  uint64_t owner_ = 0;
  std::optional<Page> run_;  // while an owner's pages are being written
  Vector<Held> blocks_;
  Vector<Entry> ranges_;
  HeapStatistics heaps_[Budgets::max_heaps];
  CategoryStatistics categories_[max_categories];
};

void write_types(const DeviceTraits& device, JsonWriter& json) {
  json.begin_list("types");
  for (const MemoryType& type : std::span(device.types, device.type_count)) {
    json.begin_object();
    json.number("heap", type.heap);
    json.begin_list("flags");
    for (const auto& [name, is_set] : {std::pair{"device_local", type.device_local},
                                       {"mappable", type.mappable},
                                       {"coherent", type.coherent},
                                       {"cached", type.cached},
                                       {"lazy", type.lazy}}) {
      if (is_set) json.string(nullptr, name);
    }
    json.end_list();
    json.end_object();
  }
  json.end_list();
}

void write_totals(const AllocatorStatistics& totals, JsonWriter& json) {
  json.begin_object("totals");
  json.number("peak_held", totals.peak_held_bytes);
  json.number("reserved", totals.reserved_bytes);
  json.number("allocate_calls", totals.allocate_calls);
  json.number("free_calls", totals.free_calls);
  json.number("bind_batches", totals.bind_batches);
  json.number("bind_ranges", totals.bind_ranges);
  json.end_object();
}

Result<> write_history(Context& context, JsonWriter& json) {
  Vector<FrameMemory> frames(context.host);
  PAVE_TRY(frames.assign(context.accounts.history_frames(), {}, purpose));
  frames.truncate(context.accounts.history(frames));
  json.begin_list("history");
  for (const FrameMemory& frame : frames) {
    json.begin_object();
    json.number("frame", frame.frame);
    json.number("live", frame.live_bytes);
    json.number("retiring", frame.retiring_bytes);
    json.number("held", frame.held_bytes);
    json.end_object();
  }
  json.end_list();
  return {};
}

}  // namespace

Result<> write_dump(Context& context, JsonWriter& json) {
  const Budgets budgets = context.heaps.budgets();
  json.begin_object();
  json.string("format", "pave-dump");
  json.number("version", version);
  json.string("api", context.device.api);
  json.number("frame", context.frames.current());
  write_types(context.device, json);

  Dump dump(context, json);
  json.begin_list("owners");
  context.with_all_resources([&](const Resource& resource) { dump.write_owner(resource); },
                             [&] {
                               dump.write_other_owners();
                               json.end_list();
                               dump.write_blocks();
                             });
  PAVE_TRY(dump.health());
  dump.write_sums(budgets);
  write_totals(context.accounts.totals(), json);
  PAVE_TRY(write_history(context, json));
  json.end_object();
  return {};
}

}  // namespace pave::core
