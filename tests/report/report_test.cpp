#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "io/files.h"
#include "report/bad_dump.h"
#include "report/page.h"

namespace pave::tool {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;
using State = Dump::State;
using Resource = Dump::Resource;

std::string version_1() { return read_file(PAVE_DUMPS "/version-1.json", Dump::max_bytes); }
std::string vma() { return read_file(PAVE_DUMPS "/vma.json", Dump::max_bytes); }

std::string edited(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string page_of(std::string bytes) {
  const TitledDump dumps[] = {{"dump", read_dump(std::move(bytes))}};
  std::ostringstream out;
  write_page(out, dumps);
  return out.str();
}

std::string fault_of(std::string bytes) {
  try {
    (void)read_dump(std::move(bytes));
    return "accepted";
  } catch (const BadDump& error) {
    return error.what();
  }
}

struct Damage {
  const char *from, *to, *fault;
};

void expect_faults(const std::string& dump, std::initializer_list<Damage> all) {
  for (const auto& [from, to, fault] : all)
    EXPECT_THAT(fault_of(edited(dump, from, to)), HasSubstr(fault)) << to;
}

TEST(Report, OpensVersion1) {
  const Dump dump = read_dump(version_1());
  EXPECT_THAT(dump.memory, FieldsAre(201728, 256, 68352, 65536, 2048, 65536, 403456));
  EXPECT_THAT(dump.totals, FieldsAre(524288, 1048576, 5, 1, 2, 3));
  EXPECT_THAT(dump.heaps.at(0), FieldsAre(8388608, 4194304, 500000, 524288, true, testing::_));
  EXPECT_THAT(dump.types.at(1), FieldsAre(1, ElementsAre("mappable", "coherent", "cached")));
  EXPECT_THAT(dump.categories.at(1), FieldsAre(7, 2, 167936, 2048, "Terrain"));
  EXPECT_THAT(dump.owners.at(1).pages, ElementsAre(FieldsAre(0, 131072, 11, 65536, 98304, State::live),
                                                   FieldsAre(262144, 65536, 11, 0, 0, State::lingering)));
  EXPECT_THAT(
      dump.blocks.at(0).ranges,
      ElementsAre(
          FieldsAre(0, 69632, 1, 7, Dump::absent, State::live, Resource::image, "höhe \"map\""),
          FieldsAre(69888, 2048, 1, Dump::absent, Dump::absent, State::retiring, Resource::buffer, "")));
  EXPECT_THAT(dump.history.at(1), FieldsAre(2, 201728, 2048, 403456));
}

TEST(Report, OpensVmaWithItsMap) {
  const Dump dump = read_dump(vma());
  EXPECT_THAT(dump.memory, FieldsAre(5632, 0, 8704, 0, 0, 0, 14336));
  EXPECT_THAT(dump.types.at(1).flags, ElementsAre("mappable", "coherent"));
  ASSERT_EQ(dump.owners.size(), 3u);
  EXPECT_EQ(dump.owners[1].kind, "dedicated");
  EXPECT_EQ(dump.owners[2].name, "staging");
  EXPECT_EQ(dump.blocks.at(0).ranges.at(1).offset, 3328u);
  EXPECT_EQ(dump.blocks.at(2).ranges.at(0).name, "target");
  EXPECT_EQ(dump.blocks.at(3).label, "0");
  EXPECT_EQ(dump.remark, "");

  const Dump raced = read_dump(edited(vma(), "\"Size\": 512", "\"Size\": 500"));
  EXPECT_EQ(raced.memory.live, 5620u);
  EXPECT_THAT(raced.remark, HasSubstr("differ from its map"));
}

TEST(Report, OpensVmaWithoutItsMap) {
  const Dump dump = read_dump(vma().substr(0, vma().rfind(',', vma().find("\"DefaultPools"))) + "}");
  EXPECT_THAT(dump.memory, FieldsAre(5632, 0, 8704, 0, 0, 0, 14336));
  EXPECT_EQ(dump.owners.at(1).memory.held, 2048u);
  EXPECT_TRUE(dump.blocks.empty());
  EXPECT_THAT(dump.remark, HasSubstr("detailedMap"));
}

TEST(Report, SpellingOrderAndUnknownMembersChangeNothing) {
  for (const std::string& dump : {version_1(), vma()}) {
    std::string windows = "\xEF\xBB\xBF";
    for (const char c : dump) windows += c == '\n' ? "\r\n" : std::string(1, c);
    EXPECT_TRUE(page_of(windows) == page_of(dump));
  }
  const std::string header = R"("format": "pave-dump", "version": 1)";
  const std::string reordered =
      edited(edited(version_1(), header + ",", ""), "403456}]}", "403456}], " + header + "}");
  EXPECT_TRUE(page_of(reordered) == page_of(version_1()));
  EXPECT_TRUE(page_of(edited(version_1(), "\"count\": 4", R"("new": [{"size": -1.5}, null], "count": 4)")) ==
              page_of(version_1()));
}

TEST(Report, EveryCutIsCalledThat) {
  for (const std::string& dump : {version_1(), vma()}) {
    for (size_t length = 1; length < dump.rfind('}'); length += 7)
      ASSERT_THAT(fault_of(dump.substr(0, length)), HasSubstr("is cut")) << length;
  }
  EXPECT_EQ(fault_of(version_1().substr(0, version_1().find("69888")) + std::string(9, '\0')),
            "the dump is cut: it ends in the middle of blocks[0].ranges[1]");
}

TEST(Report, NamesWhatIsForeignOrNewer) {
  EXPECT_EQ(fault_of(" \n"), "the file is empty");
  EXPECT_THAT(fault_of("\xFF\xFE{"), HasSubstr("UTF-16"));
  EXPECT_THAT(fault_of({'{', 0, '}', 0}), HasSubstr("UTF-16"));
  EXPECT_THAT(fault_of("id,lower\x1B"),
              HasSubstr("not a dump by Pave or by VMA 3: it starts with 'id,lower␛'"));
  EXPECT_THAT(fault_of(R"({"version": [1]})"), HasSubstr("not a dump"));
  EXPECT_THAT(fault_of(R"({"heaps": 3, "version": 2, "format": "pave-dump"})"),
              HasSubstr("version 2, and this release reads version 1"));
  expect_faults(version_1(), {{"pave-dump", "trace", "its format is 'trace'"},
                              {"\"version\": 1", "\"version\": 0", "no valid version"}});
  expect_faults(vma(), {{"Vulkan", "Direct3D 12", "another allocator's, for Direct3D 12"}});
}

TEST(Report, IgnoresNothingAfterATerminator) {
  EXPECT_EQ(fault_of(vma() + '\0' + "\r\n"), "accepted");
  EXPECT_THAT(fault_of(vma() + '\0' + vma()),
              HasSubstr("zero byte at offset " + std::to_string(vma().size())));
}

TEST(Report, NamesThePlaceOfAMalformedValue) {
  expect_faults(version_1(),
                {{"69888", "-1", "blocks[0].ranges[1].offset is -1, and should be a whole number"},
                 {"69888", "1.5", "offset is 1.5"},
                 {"69888", "18446744073709551616", "offset is 18446744073709551616"},
                 {"69888", "\"0\"", "offset is the text '0'"},
                 {"69888", "[]", "offset is a list"},
                 {"69888", "0, \"offset\": 0", "blocks[0].ranges[1].offset appears twice"},
                 {"\"offset\": 69888,", "", "blocks[0].ranges[1] has no \"offset\""},
                 {"\"history\"", "\"past\"", "the outermost object has no \"history\""},
                 {"\"state\": \"retiring\"", "\"state\": \"gone\"",
                  "'gone' is not live, retiring or lingering (at blocks[0].ranges[1].state)"},
                 {"\"image\"", "\"Image\"", "'Image' is not buffer or image"},
                 {"69888", "69,888", "line 27 is not valid JSON"}});
  EXPECT_THAT(fault_of(version_1() + version_1()), HasSubstr("expected end of input"));
}

TEST(Report, NamesEachInconsistency) {
  expect_faults(
      version_1(),
      {{"201728", "201729", "the parts of the allocator add up to 403457 bytes, and it holds 403456"},
       {"201728", "18446744073709551615", "more than 64 bits"},
       {"200704", "200705", "the parts of heap 0"},
       {"\"live\": 69632", "\"live\": 1", "the parts of owner 1"},
       {"200704, \"padding\": 256", "200960, \"padding\": 0", "the heaps have 201984 bytes live"},
       {"69632, \"padding\": 256", "69888, \"padding\": 0", "the owners have 201984 bytes live"},
       {"\"size\": 107520", "\"size\": 107521", "the blocks of heap 0 add up to 402433"},
       {"\"heap\": 1", "\"heap\": 2", "no such heap"},
       {"\"type\": 1", "\"type\": 2", "no such type"},
       {"\"owner\": 5", "\"owner\": 6", "no such owner"},
       {"\"owner\": 2", "\"owner\": 9", "backs the owner 9, and there is no such owner"},
       {"\"id\": 13", "\"id\": 12", "two blocks have the id 12"},
       {"\"id\": 5", "\"id\": 4", "two owners have the id 4"},
       {"\"id\": 7", "\"id\": 0", "two categories have the id 0"},
       {"69888", "69631", "the range at 69631 of block 10 overlaps"},
       {"69888", "18446744073709551615", "passes the end of block 10"},
       {"\"aliases\"", "\"pool\"", "the range at 8192 of block 12 overlaps"},
       {"\"offset\": 262144", "\"offset\": 1048576", "pass the end of the buffer"},
       {"\"offset\": 262144", "\"offset\": 65536", "overlap those before"},
       {"\"size\": 1048576,", "", "has pages and no size"},
       {"\"used\": 0", "\"used\": 65537", "more bytes than they have"},
       {"\"block\": 11", "\"block\": 13", "pass the end of their block"},
       {"\"block_offset\": 0", "\"block_offset\": 4096", "has no such range for them"},
       {"\"owner\": 2", "\"owner\": 5", "has no such range for them"},
       {"\"id\": 7", "\"id\": 8", "the range at 0 of block 10 has the category 7, and there is no such"},
       {"\"block\": 11", "\"block\": 99", "accepted"},
       {"\"frame\": 2", "\"frame\": 1", "frame 1 follows frame 1"}});
  expect_faults(vma(), {{"\"Allocations\": 2", "\"Allocations\": 3",
                         "3 allocations lists 2 (at DefaultPools.Type 0.Blocks.0)"},
                        {"\"Offset\": 3328", "\"Offset\": 128", "overlaps"},
                        {"5632", "5631", "do not add up to the total"},
                        {"5632", "14337", "14337 bytes are allocated out of 14336"},
                        {"Heap 0", "Heap 4000000000", "'Heap 4000000000' is not one of"},
                        {"\"Type 1\": [", "\"Type 2\": [", "no such type"}});
}

TEST(Report, RefusesPastItsLimits) {
  const auto nested = [](size_t depth) {
    return edited(version_1(), "\"api\"",
                  "\"x\": " + std::string(depth - 1, '[') + std::string(depth - 1, ']') + ", \"api\"");
  };
  EXPECT_EQ(fault_of(nested(Dump::max_depth)), "accepted");
  EXPECT_THAT(fault_of(nested(Dump::max_depth + 1)), HasSubstr("deeper than the limit of 32"));
  EXPECT_THAT(fault_of("{\"x\":" + std::string(100'000, '[')), HasSubstr("deeper than the limit"));
}

TEST(Report, NamesStayText) {
  const auto name_of = [](std::string_view written) {
    return read_dump(edited(vma(), "vertices", written)).blocks.at(0).ranges.at(0).name;
  };
  EXPECT_EQ(name_of("caf\xE9 \\\"\xF0\x9F\\\" é"), "caf� \"�\" é");
  EXPECT_EQ(name_of("a\\u0000\\nb"), "a␀␊b");
  EXPECT_EQ(name_of(std::string(100'000, 'x')), std::string(255, 'x') + "…");
  const std::string page = page_of(edited(vma(), "vertices", R"(</script><!--\\\" %DUMPS%)"));
  EXPECT_THAT(page, HasSubstr(R"("\u003c/script>\u003c!--\\\" %DUMPS%")"));
  EXPECT_THAT(page, Not(HasSubstr("<!--")));
}

}  // namespace
}  // namespace pave::tool
