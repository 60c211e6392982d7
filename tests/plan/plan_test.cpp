#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "io/files.h"
#include "io/printable.h"
#include "plan/bad_input.h"
#include "plan/numbers.h"
#include "plan/picture.h"
#include "plan/report.h"

namespace pave::tool {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;

const std::string header = "id,lower,upper,size\n";
const std::string fixed_header = "id,lower,upper,size,offset\n";

std::string written(decltype(write_csv) write, std::string_view file) {
  const Sheet sheet = read_sheet(file);
  std::ostringstream out;
  write(out, sheet, solve(sheet, {}));
  return out.str();
}

std::string fault_of(std::string_view file) {
  try {
    return "accepted: " + written(write_csv, file);
  } catch (const BadInput& error) {
    return error.what();
  }
}

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

size_t count_of(std::string_view part, std::string_view text) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(PlanNumbers, spellings_with_one_meaning_are_read) {
  const std::pair<const char*, uint64_t> cases[] = {{"0", 0},
                                                    {"010", 10},
                                                    {"+7", 7},
                                                    {"0x1F00", 0x1F00},
                                                    {"0x1e3", 0x1E3},
                                                    {"12.0", 12},
                                                    {"12,00", 12},
                                                    {"4096.000", 4096},
                                                    {"0.000", 0},
                                                    {"4 096", 4096},
                                                    {"4\xC2\xA0"
                                                     "096",
                                                     4096},
                                                    {"4'096", 4096},
                                                    {"1,048,576", 1'048'576},
                                                    {"1.048.576", 1'048'576},
                                                    {"4,096.00", 4096},
                                                    {"4.096,00", 4096},
                                                    {"4.096E+03", 4096},
                                                    {"4,09600e3", 4096},
                                                    {"0E+00", 0},
                                                    {"9007199254740993.0", 9'007'199'254'740'993},
                                                    {"18446744073709551615", UINT64_MAX}};
  for (const auto& [text, value] : cases) EXPECT_THAT(read_number(text), FieldsAre(value, nullptr)) << text;
}

TEST(PlanNumbers, other_spellings_are_refused_with_their_cause) {
  const auto expect = [](const char* cause, std::initializer_list<const char*> texts) {
    for (const char* text : texts) EXPECT_THAT(read_number(text).fault, HasSubstr(cause)) << text;
  };
  expect("thousands or decimals", {"1,024", "1.024", "256.000"});
  expect("rounded", {"1.05E+06", "1e6"});
  expect("negative", {"-1", "-1.5"});
  expect("overflows", {"18446744073709551616", "0x10000000000000000", "1e30", "18 446 744 073 709 551 616"});
  expect("not a whole number", {"1.5", "1,02", "0.001", "1.0245E+03"});
  expect("not a number",
         {"", "-", "NaN", "4 KiB", "4k", "0x", "1e", "1e-2", "1 2", "1,024,00", "01.02.2024", "(5)", "+-1"});
}

TEST(PlanSheet, every_dialect_gives_the_same_problem) {
  for (const char* file : {
           "id,lower,upper,size\na,0,2,64\nb,1,3,4096\n",
           "\xEF\xBB\xBF\"id\",lower,upper,size\r\na,0,2,64\r\nb,1,3,4096",
           "id,lower,upper,size\ra,0,2,64\rb,1,3,4096\r",
           "id;lower;upper;size;x,y,z\na;0;2;64,0;1,2,3,4,5,6\nb;1;3;4 096;\n",
           "id\tnote\tlower\tupper\tsize\na\t\t0\t2\t64\nb\t\t1\t3\t4096\n",
           "\"id\";\"lower\";\"upper\";\"size\"\n\"a\";\"0\";\"2\";\" 64 \"\n\"b\";\"1\";\"3\";\"4096\"",
           " SIZE , Upper,lower ,ID\n 64 , 2 , 0 , a \n4096,3,1,  \"b\" \n",
           "\n\nid,lower,upper,size\n\na,0,2,64\n,,,\n  \nb,1,3,4096\n,,\n",
           "sep=;\nFrame 12, as captured\nid;lower;upper;size\na;0;2;64\nb;1;3;4096\n",
           "id,lower,upper,size,\na,0,2,64\nb,1,3,4096\n",
           "id,lower,upper,size\na,0,2,64,\nb,1,3,4096,\n",
           ",buffer_id,lower,upper,size,alignment,gaps,hint,offset\n0,a,0,2,64,,,-1,\n1,b,1,3,4096,1,,8,\n",
       }) {
    SCOPED_TRACE(file);
    const Sheet sheet = read_sheet(file);
    ASSERT_THAT(sheet.items, ElementsAre(FieldsAre(64u, 1u, 0u, 2u), FieldsAre(4096u, 1u, 1u, 3u)));
    EXPECT_EQ(sheet.id(0), "a");
    EXPECT_EQ(sheet.id(1), "b");
    EXPECT_TRUE(sheet.offsets.empty());
  }
}

TEST(PlanSheet, a_bad_header_is_refused_with_its_line_and_cause) {
  EXPECT_THAT(fault_of(" \n"), StartsWith("line 1: the file is empty"));
  EXPECT_THAT(fault_of("a,0,1,8\n" + header),
              StartsWith("line 1: the row that starts with 'a' is not a header"));
  EXPECT_THAT(fault_of("id|lower|upper|size\na|0|1|8\n"), StartsWith("line 1: there is no header"));
  EXPECT_THAT(fault_of("\xFF\xFEi\0d\0,\0l\0"s), HasSubstr("UTF-8"));
  EXPECT_THAT(fault_of("\nid,lower,size\n"), StartsWith("line 2: the column 'upper' is missing"));
  EXPECT_EQ(fault_of("id,lower,upper,size,Size\n"), "line 1: the column 'size' appears twice");
  EXPECT_THAT(fault_of("id,start,End,size\n"),
              StartsWith("line 1: the column 'end' is of the inclusive form"));
  EXPECT_THAT(fault_of("id,begin,upper,size\n"), StartsWith("line 1: the column 'begin'"));
  EXPECT_THAT(fault_of("id,lower,upper,size,Align\n"), StartsWith("line 1: the column 'Align' is not known"));
}

TEST(PlanSheet, a_bad_row_is_refused_with_its_line_and_cause) {
  const std::pair<const char*, const char*> cases[] = {
      {"a,0,1,8", "the id 'a' is repeated from line 2"},
      {"b,2,1,8", "the lifetime is reversed: upper 1 is below lower 2"},
      {"b,-1,1,8", "lower '-1' is negative"},
      {"b,0,1,18446744073709551616", "size '18446744073709551616' overflows 64 bits"},
      {"b,0,1,18446744073709551607", "the sum of the sizes overflows 64 bits"},
      {"b,0,,8", "upper is empty"},
      {",0,1,8", "id is empty"},
      {"b,0,1", "the header has 4 cells, and the row that starts with 'b' has 3"},
      {"b,0,1,1,024", "the header has 4 cells, and the row that starts with 'b' has 5"},
      {"\"b,0,1,8\nc,0,1,8", "a quote is never closed"},
      {"\"b,0,1,8\n\"c\",0,1,8", "a quote is out of place"}};
  for (const auto& [row, cause] : cases)
    EXPECT_THAT(fault_of(header + "a,0,1,8\n" + row), StartsWith("line 3: "s + cause));

  EXPECT_THAT(fault_of("id,lower,upper,size,alignment\na,0,1,8,0"), StartsWith("line 2: alignment is 0"));
  EXPECT_THAT(fault_of("id,lower,upper,size,gaps\na,0,9,8,2-4"),
              StartsWith("line 2: the column 'gaps' is not supported"));
  EXPECT_THAT(fault_of("id,lower,upper,size,note\na,0,1,8,\nb,0,1,1,024,"),
              StartsWith("line 3: the rows above have 5 cells"));
}

TEST(PlanSheet, lines_count_blank_rows_and_breaks_inside_cells) {
  EXPECT_THAT(read_sheet("id,lower,upper,size\r\n\r\n\"a\r\nb\",0,1,8\r\n\rc,0,1,8").lines,
              ElementsAre(3u, 6u));
}

TEST(PlanSheet, a_row_of_totals_is_not_a_buffer) {
  const std::string rows = header + "a,0,1,8\nb,1,2,8\n";
  EXPECT_THAT(fault_of(rows + "Total,1,3,16"), StartsWith("line 4: 'Total' looks like a row of totals"));
  EXPECT_EQ(read_sheet(rows + "Total,1,3,32").items.size(), 3u);
  EXPECT_EQ(read_sheet(rows + "c,1,3,16").items.size(), 3u);
}

TEST(PlanSheet, the_limits_are_enforced) {
  EXPECT_THAT(fault_of(header + std::string(RowReader::max_row_bytes, 'a') + ",0,1,8"),
              StartsWith("line 2: the row is longer than the limit"));
  EXPECT_THAT(fault_of(std::string(Sheet::max_bytes + 1, '\n')), HasSubstr("larger than the limit"));
  EXPECT_EQ(fault_of(header + repeated("a,0,1,8\n", Sheet::max_rows + 1)),
            "line 2000002: there are more rows than the limit of 2000000");
}

TEST(PlanSheet, a_damaged_file_is_refused_or_gives_output_that_reads_back_unchanged) {
  const std::string clean = "id,lower,upper,size,note\na,0,2,64,x\n\"b\",1,3,32,=y\nc,2,4,8,\n";
  const std::string alphabet = ",;\t\"' \r\n=-.09e\0\xFF"s;
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string file = clean;
    for (int edit = 0; edit <= round % 3; ++edit) {
      const size_t place = random() % file.size();
      const size_t erased = random() % 2;
      file.replace(place, erased, 1, alphabet[random() % alphabet.size()]);
    }
    if (fault_of(file).starts_with("line ")) continue;
    ++accepted;
    const std::string output = written(write_csv, file);
    ASSERT_EQ(written(write_csv, output), output) << file;
  }
  EXPECT_GT(accepted, 100);
}

TEST(PlanOffsets, a_full_column_is_kept_even_where_a_lower_plan_exists) {
  const Solution solution = solve(read_sheet(fixed_header + "a,0,1,8,0\nb,1,2,8,100\n"), {});
  EXPECT_THAT(solution.offsets, ElementsAre(0u, 100u));
  EXPECT_THAT(solution.plan, FieldsAre(108u, 8u, false));
}

TEST(PlanOffsets, an_empty_column_is_filled) {
  EXPECT_EQ(written(write_csv, "id,Offset,lower,upper,size\na,,0,1,8\n"),
            "id,offset,lower,upper,size\na,0,0,1,8\n");
}

TEST(PlanOffsets, a_partial_or_invalid_column_is_refused) {
  for (const char* rows : {"a,0,1,8,0\nb,0,1,8,\n", "a,0,1,8,\nb,0,1,8,0\n"})
    EXPECT_THAT(fault_of(fixed_header + rows),
                StartsWith("line 3: the column 'offset' is filled in some rows"));
  EXPECT_THAT(fault_of(fixed_header + "a,5,6,8,0\nb,0,2,8,0\nc,1,3,8,4\nd,0,9,8,0\n"),
              StartsWith("line 4: 'c' at its fixed offset 4 overlaps 'b' of line 3"));
  EXPECT_THAT(fault_of(fixed_header + "a,0,1,8,18446744073709551615\n"), HasSubstr("overflows 64 bits"));
  EXPECT_THAT(fault_of("id,lower,upper,size,alignment,offset\na,0,1,8,16,8\n"),
              StartsWith("line 2: 'a' at its fixed offset 8 is not aligned to 16"));
}

TEST(PlanReport, the_summary_gives_the_figures_and_what_was_not_used) {
  EXPECT_EQ(written(write_summary, "id,lower,upper,size,format\na,0,1,3072,x\nb,1,2,1024,y\nc,2,2,0,z\n"),
            "buffers         3\n"
            "height       3072 bytes     3 KiB  optimal\n"
            "lower bound  3072 bytes     3 KiB  the most that is live at once\n"
            "no sharing   4096 bytes     4 KiB  the buffers end to end\n"
            "saving       1024 bytes     1 KiB  25.0%\n"
            "Never live, since upper equals lower: 1 of the buffers, the first on line 4.\n"
            "Columns with no effect on the plan: format.\n");
}

TEST(PlanReport, json_has_the_figures_and_ids_as_strings) {
  const std::string file = "id,lower,upper,size,alignment\n007,0,1,10,\n\"\"\"\\\x01\xFF\",1,2,8,16\n";
  EXPECT_EQ(nlohmann::json::parse(written(write_json, file)), nlohmann::json::parse(R"({
      "height": 10, "lower_bound": 10, "is_optimal": true, "unshared": 24, "saving": 14, "offsets_were_fixed": false,
      "buffers": [{"id": "007", "lower": 0, "upper": 1, "size": 10, "alignment": 1, "offset": 0},
                  {"id": "\"\\\u0001\ufffd", "lower": 1, "upper": 2, "size": 8, "alignment": 16, "offset": 0}]})"));
}

TEST(PlanReport, a_header_alone_is_an_empty_plan) {
  EXPECT_EQ(written(write_csv, header), fixed_header);
  EXPECT_EQ(nlohmann::json::parse(written(write_json, header))["height"], 0);
  EXPECT_THAT(written(write_svg, header), AllOf(HasSubstr("0 buffers in 0 B"), Not(HasSubstr("nan"))));
}

TEST(PlanReport, csv_keeps_the_columns_and_spells_numbers_plainly) {
  EXPECT_EQ(written(write_csv, "Note;SIZE;id;lower;upper;hint\r\nx, y;4 096;007;0,0;0x2;-1\r\n"),
            "Note,size,id,lower,upper,hint,offset\n\"x, y\",4096,007,0,2,-1,0\n");
}

TEST(PlanReport, csv_cells_stay_text_and_read_back_the_same) {
  const std::pair<std::string, std::string> cases[] = {
      {"=1+1", "'=1+1"},     {"@SUM(A1)", "'@SUM(A1)"}, {"-2+3", "'-2+3"}, {"+A1", "'+A1"},
      {"'=a", "''=a"},       {"\t=a", "\"'\t=a\""},     {"'a", "'a"},      {"-1", "-1"},
      {"a\"b", R"("a""b")"}, {"a;b", "\"a;b\""},        {" a", "\" a\""},  {"a\r\nb", "\"a\r\nb\""},
      {"\0\xFF"s, "\0\xFF"s}};
  for (const auto& [id, expected] : cases) {
    std::string cell;
    append_cell(cell, id);
    EXPECT_EQ(cell, expected);
    EXPECT_EQ(read_sheet(header + cell.append(",0,1,8")).id(0), id);
  }
}

TEST(PlanText, any_bytes_become_printable) {
  EXPECT_EQ(printable("caf\xC3\xA9"), "caf\xC3\xA9");
  EXPECT_EQ(printable("\0\x1B"s), "\xE2\x90\x80\xE2\x90\x9B");
  for (const char* bytes : {"\xFF", "\xC3", "\x7F", "\xC2\x9B", "\xEF\xBF\xBF"})
    EXPECT_EQ(printable(bytes), "\xEF\xBF\xBD");
  EXPECT_EQ(printable("abc", 3), "abc");
  EXPECT_EQ(printable(repeated("\xC3\xA9", 4), 3), "\xC3\xA9\xC3\xA9\xE2\x80\xA6");
}

TEST(PlanPicture, time_runs_across_and_address_upwards) {
  EXPECT_THAT(written(write_svg, fixed_header + "a,10,12,256,0\nb,11,14,512,512\n"),
              AllOf(HasSubstr(R"(<rect x="0.00" y="390.00" width="430" height="130")"),
                    HasSubstr(R"(<rect x="215.00" y="0.00" width="645" height="260")"),
                    HasSubstr("<title>b: 512 B at offset 512, live in [11, 14)</title>"),
                    HasSubstr(R"(stroke-dasharray="7 4" d="M0 130.00H860)"), HasSubstr("lower bound, 768 B"),
                    HasSubstr(">14</text>"), HasSubstr(">1 KiB</text>")));
}

TEST(PlanPicture, ids_stay_text) {
  const std::string svg = written(write_svg, header + "<script>&]]>\x01\xFF,0,1,8\n");
  EXPECT_EQ(count_of("&lt;script&gt;&amp;]]&gt;\xE2\x90\x81\xEF\xBF\xBD", svg), 2u);
  EXPECT_THAT(svg, Not(HasSubstr("<script")));
}

TEST(PlanPicture, the_axes_reach_the_end_of_64_bits) {
  EXPECT_THAT(written(write_svg, header + "a,0,18446744073709551615,18446744073709551614\n"),
              AllOf(HasSubstr(">15000000000000000000</text>"), HasSubstr(">14 EiB</text>")));
}

TEST(PlanPicture, the_smallest_of_very_many_buffers_are_merged) {
  std::string file = header + "left,0,1,1\nright,1,2,1\n";
  Solution solution = {{.height = 860}, {0, 0}};
  for (size_t row = 0; row < max_named_buffers; ++row) {
    file += std::to_string(row) + ",0,1400,1\n";
    solution.offsets.push_back(1);
  }
  std::ostringstream svg;
  write_svg(svg, read_sheet(file), solution);
  EXPECT_EQ(count_of("<title>", svg.str()), max_named_buffers);
  EXPECT_EQ(count_of("The 2 smallest are merged", svg.str()), 1u);
  EXPECT_EQ(count_of(R"(d="M0 859v1H2v-1z")", svg.str()), 1u);
}

class PlanFiles : public testing::Test {
 protected:
  PlanFiles() {
    fs::create_directory(folder);
    std::ofstream(old) << "old";
  }
  void TearDown() override { fs::remove_all(folder); }

  static void write_new(std::ostream& out) { out << "new"; }
  static void write(const std::vector<Output>& outputs) { write_files(outputs); }
  [[nodiscard]] std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }

  const fs::path folder = fs::temp_directory_path() / ("pave-" + std::to_string(std::random_device()()));
  const fs::path old = folder / "old";
  const fs::path fresh = folder / "fresh";
};

TEST_F(PlanFiles, outputs_replace_and_create_files) {
  fs::permissions(old, fs::perms::owner_read | fs::perms::owner_write);
  const fs::perms permissions = fs::status(old).permissions();
  write({{old, write_new}, {fresh, write_new}});
  EXPECT_EQ(read_file(old, 3), "new");
  EXPECT_EQ(read_file(fresh, 3), "new");
  EXPECT_EQ(fs::status(old).permissions(), permissions);
  EXPECT_THAT(files(), UnorderedElementsAre(old, fresh));
}

TEST_F(PlanFiles, a_link_is_written_through) {
  std::error_code error;
  fs::create_symlink(old, fresh, error);
  if (error) GTEST_SKIP() << error.message();
  write({{fresh, write_new}});
  EXPECT_TRUE(fs::is_symlink(fresh));
  EXPECT_EQ(read_file(old, 3), "new");
}

TEST_F(PlanFiles, a_failed_write_changes_nothing) {
  const auto fill_the_disk = [](std::ostream& out) { out.setstate(std::ios::badbit); };
  for (const Output& second :
       {Output{fresh, fill_the_disk}, Output{fresh / "file", write_new}, Output{folder, write_new}}) {
    EXPECT_THAT([&] { write({{old, write_new}, second}); },
                ThrowsMessage<std::runtime_error>(StartsWith("cannot write")));
    EXPECT_EQ(read_file(old, 3), "old");
    EXPECT_THAT(files(), ElementsAre(old));
  }
}

TEST_F(PlanFiles, a_failed_rename_undoes_those_before_it) {
  const fs::path blocked = folder / "blocked";
  const auto block = [&](std::ostream&) { fs::create_directory(blocked); };
  EXPECT_THROW(write({{old, write_new}, {fresh, write_new}, {blocked, block}}), std::runtime_error);
  EXPECT_EQ(read_file(old, 3), "old");
  EXPECT_THAT(files(), UnorderedElementsAre(old, blocked));
}

TEST_F(PlanFiles, reading_names_what_stops_it) {
  EXPECT_THAT([&] { return read_file(old, 2); },
              ThrowsMessage<std::runtime_error>(HasSubstr("limit of 2 B")));
  EXPECT_THAT([&] { return read_file(folder, 2); },
              ThrowsMessage<std::runtime_error>(HasSubstr("is a folder")));
}

}  // namespace
}  // namespace pave::tool
