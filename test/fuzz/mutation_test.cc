// Damaged files of each format are refused, or else are compiled and run: nothing crashes or hangs.
// $MXC_MUTATIONS is the number for each format. If $MXC_MUTATION_SEEDS names the folder of
// ./dev fuzz, they are made from its seeds and from what is sound in its corpus.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "frontends/onnx/ops/table.h"
#include "ir/ops/registry.h"
#include "test/fuzz/seeds.h"
#include "test/fuzz/trial.h"

namespace mxc::fuzz {
namespace {

const std::vector<std::string> kNone;

std::size_t mutation_count() {
  constexpr std::size_t kUsualCount = 500;
  const char* count = std::getenv("MXC_MUTATIONS");
  return count == nullptr ? kUsualCount : std::stoull(count);
}

Files originals_of(const Format& format) {
  const char* folder = std::getenv("MXC_MUTATION_SEEDS");
  if (folder == nullptr) {
    return seeds_of(format);
  }
  Files files = files_under(std::filesystem::path(folder) / format.name / "corpus");
  const Harness harness(format);
  std::erase_if(files, [&](const std::string& file) { return !harness.check(file); });
  std::ranges::move(files_under(std::filesystem::path(folder) / format.name / "seeds"),
                    std::back_inserter(files));
  return files;
}

std::string mutant(const Format& format, const Files& originals, std::size_t number) {
  Chance chance(number);
  const std::string& original = chance.pick(originals);
  std::string file = original;
  do {
    file = format.mutate(file, chance.one_in(2) ? file : chance.pick(originals), chance);
  } while (file == original || chance.one_in(3));
  return file;
}

class EachFormat : public ::testing::TestWithParam<const Format*> {};

TEST_P(EachFormat, SeedsAreAccepted) {
  const Files seeds = seeds_of(*GetParam());
  const Harness harness(*GetParam());
  ASSERT_FALSE(seeds.empty());
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    if (!harness.check(seeds[index])) {
      EXPECT_NO_THROW(GetParam()->read(harness.file())) << "seed " << index;
    }
  }
}

TEST_P(EachFormat, MutantsAreRefusedOrRun) {
  const Format& format = *GetParam();
  const Files originals = originals_of(format);
  const std::size_t count = mutation_count();
  const Tally tally = try_files(
      format, count, [&](std::size_t number) { return mutant(format, originals, number); });
  fmt::print("{} mutants, {} accepted, {} run\n", count, tally.accepted, tally.ran);
  EXPECT_EQ(tally.findings, kNone);
  // Mutants that all stop at the envelope would show nothing.
  EXPECT_GT(holds_models(format) ? tally.ran : tally.accepted, count / 50);
  EXPECT_LT(tally.accepted, count);
}

// Each file under findings/ once showed a fault. Its folder says what the parser must do with it.
TEST_P(EachFormat, FindingsStayFixed) {
  const std::filesystem::path folder = MXC_SOURCE_FOLDER "/test/fuzz/findings";
  for (const bool is_sound : {true, false}) {
    const Files files = files_under(folder / (is_sound ? "accepted" : "refused"), GetParam()->name);
    const Tally tally =
        try_files(*GetParam(), files.size(), [&](std::size_t index) { return files[index]; });
    EXPECT_EQ(tally.findings, kNone);
    EXPECT_EQ(tally.accepted, is_sound ? files.size() : 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Mutation, EachFormat, ::testing::ValuesIn(kFormats),
                         [](const auto& test) { return std::string(test.param->name); });

TEST(Mutation, SeedsHoldEveryOp) {
  const std::set<std::string> ir = dictionary_of(seeds_of(kMxir));
  for (const Op* op : ops::all()) {
    EXPECT_TRUE(ir.contains(std::string(op->name))) << op->name;
  }
  const Files models = seeds_of(kOnnx);
  for (const from_onnx::Converter& converter : from_onnx::all_converters()) {
    const std::string_view name = converter.op.substr(converter.op.rfind('.') + 1);
    constexpr char kOpTypeTag = 0x22;
    const std::string field =
        fmt::format("{}{}{}", kOpTypeTag, static_cast<char>(name.size()), name);
    EXPECT_TRUE(std::ranges::any_of(models, [&](const std::string& model) {
      return model.find(field) != std::string::npos;
    })) << converter.op;
  }
}

TEST(Mutation, EachKindOfFaultIsAFinding) {
  const Format faulty{.name = "txt", .read = [](const std::filesystem::path& file) {
                        switch (std::filesystem::file_size(file)) {
                          case 0:
                            std::abort();
                          case 1:
                            fail(ErrorKind::kInternal, "as intended");
                          case 2:
                            throw std::out_of_range("as intended");
                          case 3:
                            fail("as intended: \x1b");
                          case 4:
                            return std::optional(Module());  // It has no `yield`.
                          default:
                            fail("a proper refusal");
                        }
                      }};
  const Tally tally = try_files(faulty, 7, [](std::size_t size) { return std::string(size, 'x'); });
  EXPECT_EQ(tally.findings.size(), 5);
  for (const std::string& finding : tally.findings) {
    EXPECT_TRUE(std::filesystem::remove(finding.substr(0, finding.rfind(": "))));
  }
}

}  // namespace
}  // namespace mxc::fuzz
