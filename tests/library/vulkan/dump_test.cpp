// The dump is written above the back ends, so one API is enough.

#include <nlohmann/json.hpp>

#include "library/rig.h"

namespace pave::test {
namespace {

using Json = nlohmann::json;

/// Checks all that docs/dump-format.md says must add up.
Json checked_dump(const Rig& rig) {
  Json dump = Json::parse(rig.pave.dump().value());
  const AllocatorStatistics all = rig.pave.statistics();
  for (const auto& [part, expected] : std::map<std::string, uint64_t>{{"live", all.live_bytes},
                                                                      {"padding", all.padding_bytes},
                                                                      {"free", all.free_bytes},
                                                                      {"lingering", all.lingering_bytes},
                                                                      {"retiring", all.retiring_bytes},
                                                                      {"spare", all.spare_bytes},
                                                                      {"held", rig.gpu.allocated_bytes()}}) {
    EXPECT_EQ(dump["memory"][part], expected) << part;
    for (const char* list : {"owners", "heaps"}) {
      uint64_t sum = 0;
      for (const Json& each : dump[list]) sum += each["memory"][part].get<uint64_t>();
      EXPECT_EQ(sum, expected) << part << " of " << list;
    }
  }
  uint64_t held = 0;
  for (const Json& block : dump["blocks"]) {
    uint64_t end = 0;
    for (const Json& range : block["ranges"]) {
      EXPECT_GE(range["offset"], end) << block;
      end = range["offset"].get<uint64_t>() + range["size"].get<uint64_t>();
    }
    EXPECT_LE(end, block["size"]);
    held += block["size"].get<uint64_t>();
  }
  EXPECT_EQ(held, rig.gpu.allocated_bytes());
  return dump;
}

Json named(const Json& list, const std::string& name) {
  for (const Json& each : list) {
    if (each.value("name", "") == name) return each;
    if (Json found = named(each.value("ranges", Json::array()), name); !found.is_null()) return found;
  }
  return {};
}

TEST(Dump, ItShowsEveryKindOfMemoryAndAddsUp) {
  const char* const names[] = {nullptr, "meshes"};
  Rig rig({.adjust = [&](api::AllocatorDesc& desc) {
    desc.diagnostics = {.history_frames = 3, .category_names = names};
  }});
  EXPECT_TRUE(checked_dump(rig)["blocks"].empty());

  const api::Pool linear = rig.pool({.linear = true});
  std::vector<api::Buffer> buffers;
  for (const api::MemoryDesc& desc : {api::MemoryDesc{.name = "rock", .category = 1},
                                      {.category = 1},
                                      {},
                                      {.shared = true},
                                      {.dedicated = true, .name = "large"},
                                      {.pool = &linear},
                                      {.intent = Intent::upload}})
    buffers.push_back(rig.buffer(1000, desc));
  api::Ring ring = rig.pave.create_ring({.usage = uniform, .size = 4_KiB}).value();
  api::SparseBuffer zeroed =
      rig.create_sparse_buffer({.size = 1_GiB, .usage = storage, .max_held_bytes = 64_MiB, .zeroed = true})
          .value();
  ASSERT_OK(zeroed.set_name("pages"));
  ASSERT_OK(zeroed.commit(10_MiB, 3_MiB));
  ASSERT_OK(zeroed.commit(100_MiB, 1));
  std::vector<api::Arena> arenas;
  for (const Backing backing : all_backings) {
    api::Arena& arena = arenas.emplace_back(rig.arena(backing, 64_MiB));
    ASSERT_OK(arena.set_name(to_string(backing)));
    for (int i = 0; i < 100; ++i) {
      const api::Slice slice = rig.allocate(arena, 50'000).value();
      if (i == 50) ASSERT_OK(arena.free(slice));
    }
  }
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(ring.allocate(256));

  const Json dump = checked_dump(rig);
  EXPECT_EQ(dump["api"], "vulkan");
  EXPECT_EQ(named(dump["blocks"], "rock"),
            Json({{"offset", 0}, {"size", 1024}, {"kind", "buffer"}, {"name", "rock"}, {"category", 1}}));
  EXPECT_EQ(named(dump["blocks"], "large")["size"], 1000);
  EXPECT_EQ(named(dump["categories"], "meshes")["live"], 2000);
  const Json pages = named(dump["owners"], "pages")["pages"];
  EXPECT_EQ(pages.front()["offset"], 10_MiB);
  EXPECT_EQ(pages.back()["used"], 1);
  for (const Json& block : dump["blocks"]) {
    if (block["owner"] != named(dump["owners"], "fixed")["id"]) continue;
    EXPECT_EQ(block["ranges"], Json::parse(R"([{"offset": 0, "size": 2500000, "count": 50},
        {"offset": 2500000, "size": 50000, "state": "retiring"}, {"offset": 2550000, "size": 2450000, "count": 49}])"));
  }

  rig.end_frame();
  buffers.clear();
  ASSERT_OK(zeroed.decommit(100_MiB, 1));
  arenas.pop_back();
  for (int frame = 0; frame < 12; ++frame) {
    rig.end_frame();
    EXPECT_EQ(checked_dump(rig)["history"].back()["frame"], rig.frame - 1);
  }
}

TEST(Dump, TheMapShowsWhatRetiresInARingAndLingersInAPool) {
  Rig rig;
  rig.buffer(1000).reset();
  api::Ring ring = rig.pave.create_ring({.usage = uniform, .size = 64_KiB}).value();
  uint64_t most_lingering = 0;
  for (int frame = 0; frame < 20; ++frame) {
    ASSERT_TRUE(ring.allocate(9_KiB));
    const Json dump = checked_dump(rig);
    std::map<std::string, uint64_t> drawn;
    for (const Json& block : dump["blocks"]) {
      for (const Json& range : block["ranges"]) drawn[range["state"]] += range["size"].get<uint64_t>();
    }
    for (const char* part : {"retiring", "lingering"}) EXPECT_EQ(dump["memory"][part], drawn[part]) << part;
    most_lingering = std::max(most_lingering, drawn["lingering"]);
    rig.end_frame();
  }
  EXPECT_EQ(most_lingering, 2_MiB);
}

TEST(Dump, ItAddsUpInTheMiddleOfDefragmenting) {
  Rig rig;
  std::vector<api::Buffer> buffers(100);
  for (api::Buffer& buffer : buffers) buffer = rig.buffer(128_KiB, {.movable = true});
  for (size_t i = 0; i < 100; ++i) {
    if (i % 4 != 0) buffers[i].reset_now();
  }
  const api::Move move = rig.pave.next_move().value();
  ASSERT_TRUE(move);
  buffers[96].reset_now();
  size_t ranges = 0;
  const Json dump = checked_dump(rig);
  for (const Json& block : dump["blocks"]) {
    for (const Json& range : block["ranges"]) ranges += range.value("state", "") != "lingering";
  }
  EXPECT_EQ(ranges, 25u);
}

TEST(Dump, ItAddsUpIfAFrameRetiresWhileItIsWritten) {
  for (uint64_t n = 1;; ++n) {
    Rig rig;
    api::Arena dropped = rig.arena(Backing::fixed, 1_MiB);
    api::Bins bins =
        rig.pave.create_bins({.bin_count = 1, .item_size = 4, .max_items = 1, .usage = storage}).value();
    dropped.reset();
    rig.end_frame();
    rig.wait_for_frame(1);

    bool has_retired = false;
    // Asking for a report looks at the frames, and takes no lock that the dump holds.
    rig.host.interrupt(n, [&] { has_retired = bins.next_report().has_value(); });
    const Json dump = Json::parse(rig.pave.dump().value());
    rig.host.interrupt(0, {});
    for (const char* part : {"retiring", "lingering"}) {
      uint64_t sum = 0;
      for (const Json& owner : dump["owners"]) sum += owner["memory"][part].get<uint64_t>();
      EXPECT_EQ(dump["memory"][part], sum) << part << " at host allocation " << n;
    }
    if (has_retired) continue;
    EXPECT_GT(n, 1u);
    break;
  }
}

TEST(Dump, NamesStayText) {
  Rig rig;
  const std::string markup = "</script><b>\"quoted\" \\ \n\t\x01 é 😀";
  const api::Buffer marked = rig.buffer(4, {.name = markup.c_str()});
  // A stray continuation, an overlong slash, a surrogate, one past the last character, and a cut one.
  const api::Buffer broken = rig.buffer(4, {.name = "a\x80 \xC0\xAF \xED\xA0\x80 \xF4\x90\x80\x80 \xE2\x82"});
  const Json dump = checked_dump(rig);
  EXPECT_FALSE(named(dump["blocks"], markup).is_null());
  EXPECT_FALSE(named(dump["blocks"], "a� �� ��� ���� ��").is_null());
}

TEST(Dump, EachHostAllocationMayFail) {
  Rig rig({.adjust = [](api::AllocatorDesc& desc) { desc.diagnostics.history_frames = 2; }});
  const api::Buffer buffer = rig.buffer(4, {.name = "one"});
  const std::string whole_text = rig.pave.dump().value();
  for (uint64_t n = 1;; ++n) {
    rig.host.fail(n);
    const Result<std::string> text = rig.pave.dump();
    if (!text) continue;
    EXPECT_EQ(*text, whole_text);
    EXPECT_EQ(rig.host.refusals(), n - 1);
    break;
  }
}

}  // namespace
}  // namespace pave::test
