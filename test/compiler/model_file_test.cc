#include "runtime/file/model_file.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <string>

#include "ir/ops/control.h"
#include "ir/ops/source.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "runtime/file/layout.h"
#include "test/support/errors.h"
#include "test/support/temporary_directory.h"

namespace mxc::testing {
namespace {

// Both weights are too large to be written in the text, and the first leaves padding behind it.
constexpr std::string_view kModel = R"(
  symbol n in [1, 9]
  graph(%x: i64[n]) -> (y, z) {
    guard n == 2*floordiv(n, 2) because "pairs"
    %a = constant i8[1025] random(1, -100, 100)
    %b = constant u8[1030] random(2, 0, 200)
    %y = gather %a, %x {axis = 0} from "first"
    %z = gather %b, %x {axis = 0}
    yield %y, %z
  })";

Module yielding(const std::vector<Constant>& constants) {
  Module module;
  Builder builder(*module.graph);
  Values results;
  for (const Constant& constant : constants) {
    module.output_names.push_back(fmt::format("y{}", results.size()));
    results.push_back(ops::constant(builder, constant));
  }
  ops::yield(builder, results);
  return module;
}

std::string changed(std::string bytes, std::size_t index) {
  bytes[index] = static_cast<char>(~bytes[index]);
  return bytes;
}

constexpr ReadOptions kThorough{.check_weights = true};

class ModelFileTest : public ::testing::Test {
 protected:
  std::string bytes_of(const Module& module, const Manifest& manifest = {}) const {
    OutputFile out(folder_ / "written.mxc");
    const std::int64_t size = write_model_file(out, module, manifest);
    out.commit();
    std::string bytes(MappedFile::open(folder_ / "written.mxc")->text());
    EXPECT_EQ(std::ssize(bytes), size);
    return bytes;
  }

  ModelFile read(std::string_view bytes, ReadOptions options = {}) const {
    std::filesystem::remove(folder_ / "model.mxc");
    return read_model_file(MappedFile::open(folder_.write("model.mxc", bytes)), options);
  }

 private:
  TemporaryDirectory folder_;
};

TEST_F(ModelFileTest, KeepsEverything) {
  Module module = parse(kModel);
  module.metadata = {{"author", "line\nbreak"}};
  module.frozen_inputs = {"w"};
  const Manifest manifest = {{"producer", "a b c"}, {"empty", ""}};
  const ModelFile file = read(bytes_of(module, manifest));
  EXPECT_EQ(file.manifest, manifest);
  EXPECT_EQ(to_text(file.module), to_text(module));
}

TEST_F(ModelFileTest, RefusesAnOutlineWithoutTheCompiler) {
  const std::string bytes = bytes_of(parse(kModel), {{kOutlineKey, "\"axes\""}});
  EXPECT_TRUE(raises([&] { read(bytes); }, "depends on the values of \"axes\""));
}

TEST_F(ModelFileTest, MapsAlignedWeights) {
  const ModelFile file = read(bytes_of(parse(kModel)));
  int weights = 0;
  walk(*file.module.graph, [&](const Node& node) {
    if (node.is(ops::kConstant)) {
      const auto address = reinterpret_cast<std::uintptr_t>(node.get(attr::kValue).load().data());
      EXPECT_EQ(address % file::kWeightAlignment, 0);
      ++weights;
    }
  });
  EXPECT_EQ(weights, 2);
}

TEST_F(ModelFileTest, ReadsTheCallersMemoryAtAnyAlignment) {
  const Module module = parse(R"(graph() {
    %a = constant f32[2000] random(1)  %b = constant bool[2000] random(2)  yield %a, %b })");
  const std::string whole = bytes_of(module);
  for (const std::size_t shift : {0, 1}) {
    const std::string memory = std::string(shift, ' ') + whole;
    const std::span<const std::byte> bytes = std::as_bytes(std::span(memory)).subspan(shift);
    const ModelFile file = read_model_bytes(bytes, kThorough);
    EXPECT_EQ(to_text(file.module), to_text(module));
    EXPECT_EQ(memory.substr(shift), whole);

    const Tensor weight = file.module.graph->results()[0]->producer()->get(attr::kValue).load();
    const auto offset = reinterpret_cast<std::uintptr_t>(weight.data()) -
                        reinterpret_cast<std::uintptr_t>(bytes.data());
    EXPECT_EQ(offset < bytes.size(), shift == 0) << "only a misaligned weight is copied";
  }
}

TEST_F(ModelFileTest, RefusesDamageInMemory) {
  const std::string whole = bytes_of(parse(kModel));
  const auto refuses = [](std::string_view text, std::string_view fragment) {
    return raises([&] { read_model_bytes(std::as_bytes(std::span(text)), kThorough); }, fragment);
  };
  EXPECT_TRUE(refuses("", "the model in memory: the file is no compiled model"));
  EXPECT_TRUE(refuses(whole.substr(0, 200), "cut short"));
  EXPECT_TRUE(refuses(changed(whole, 100), "its graph fails the checksum"));
  EXPECT_TRUE(refuses(changed(whole, whole.size() - 100), "weight 1 fails the checksum"));
}

TEST_F(ModelFileTest, LoadsAndStoresASharedWeightOnce) {
  int loads = 0;
  const Constant weight = Constant::deferred(DType::kF32, {4096}, [&] {
    ++loads;
    return Tensor(DType::kF32, {4096});
  });
  const std::string bytes = bytes_of(yielding({weight, weight}));
  EXPECT_EQ(loads, 1);
  EXPECT_LT(std::ssize(bytes), 2 * weight.byte_size());

  const ModelFile file = read(bytes);
  const Values& results = file.module.graph->results();
  EXPECT_EQ(results[0]->producer()->get(attr::kValue).identity(),
            results[1]->producer()->get(attr::kValue).identity());
}

TEST_F(ModelFileTest, ChecksAWeightOfManyPiecesToItsEnd) {
  std::string bytes = bytes_of(yielding({Tensor(DType::kU8, {9'000'000})}));
  EXPECT_EQ(read(bytes, kThorough).module.output_names.size(), 1);
  bytes[bytes.size() - 20] = 1;
  EXPECT_TRUE(raises([&] { read(bytes, kThorough); }, "weight 0 fails the checksum"));
}

TEST_F(ModelFileTest, ChecksTheHeadAlwaysAndTheWeightsOnRequest) {
  const std::string whole = bytes_of(parse(kModel), {{"key", "value"}});
  file::Header header;
  std::memcpy(static_cast<void*>(&header), whole.data(), sizeof(header));
  const std::size_t head_size = sizeof(header) + header.manifest_size + header.graph_size +
                                (header.weight_count * sizeof(file::WeightEntry));
  for (std::size_t i = 0; i < head_size; ++i) {
    ASSERT_TRUE(raises([&] { read(changed(whole, i)); }, "model.mxc")) << "byte " << i;
  }
  EXPECT_NO_THROW(read(changed(whole, head_size + 100)));
}

TEST_F(ModelFileTest, AlwaysChecksTheSourceInAnOutline) {
  const std::string whole = bytes_of(parse(kModel), {{kOutlineKey, "\"axes\""}});
  EXPECT_TRUE(raises([&] { read(changed(whole, whole.size() - 100), {.accept_outline = true}); },
                     "weight 1 fails the checksum"));
}

TEST_F(ModelFileTest, RefusesAChangeToAnyByte) {
  const std::string whole = bytes_of(parse(kModel), {{"key", "value"}});
  for (std::size_t i = 0; i < whole.size(); ++i) {
    ASSERT_TRUE(raises([&] { read(changed(whole, i), kThorough); }, "model.mxc")) << "byte " << i;
  }
}

TEST_F(ModelFileTest, RefusesEveryOtherLength) {
  const std::string whole = bytes_of(parse(kModel));
  for (std::size_t size = 4; size < whole.size(); ++size) {
    ASSERT_TRUE(raises([&] { read(whole.substr(0, size)); }, "cut short")) << size << " bytes";
  }
  EXPECT_TRUE(raises([&] { read(whole + '\0'); }, "longer"));
}

TEST_F(ModelFileTest, AsksForANewerReleaseForALaterVersion) {
  std::string bytes = bytes_of(parse(kModel));
  ++bytes[offsetof(file::Header, version)];
  EXPECT_TRUE(raises([&] { read(bytes); }, "use a newer mxc"));
}

}  // namespace
}  // namespace mxc::testing
