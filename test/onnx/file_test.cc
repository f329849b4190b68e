// Files: where tensors are stored, and what is said of files that are not whole models.
#include <onnx/onnx_pb.h>

#include <filesystem>
#include <fstream>

#include "ir/folding.h"
#include "test/onnx/models.h"
#include "test/support/temporary_directory.h"

namespace mxc::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()), tensor.bytes().size()};
}

// A model whose output is its only initializer, which has a type and no data yet.
onnx::ModelProto weight_model(std::int64_t size, int type = onnx::TensorProto::FLOAT) {
  onnx::ModelProto model = parse_onnx("() => (float y) { y = Identity(w) }");
  model.mutable_graph()->mutable_output(0)->clear_type();
  onnx::TensorProto& weight = *model.mutable_graph()->add_initializer();
  weight.set_name("w");
  weight.set_data_type(type);
  weight.add_dims(size);
  return model;
}

onnx::TensorProto& weight_of(onnx::ModelProto& model) {
  return *model.mutable_graph()->mutable_initializer(0);
}

// Its weight is four floats.
std::string external_model(const std::string& location, const std::string& offset = "0",
                           const std::string& length = "16") {
  onnx::ModelProto model = weight_model(4);
  weight_of(model).set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] :
       {std::pair{"location", location}, {"offset", offset}, {"length", length}}) {
    onnx::StringStringEntryProto& entry = *weight_of(model).add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return model.SerializeAsString();
}

::testing::AssertionResult refuses_bytes(std::string_view bytes, std::string_view fragment) {
  return raises([&] { import_bytes(bytes); }, fragment);
}

TEST(OnnxFile, LargeRawDataIsReadFromTheFileAtAnyAlignment) {
  const Tensor weight = counting({5000});
  for (std::size_t shift = 0; shift < sizeof(float); ++shift) {
    onnx::ModelProto model = weight_model(weight.size());
    weight_of(model).set_raw_data(bytes_of(weight));
    model.set_producer_name(std::string(shift, 'p'));
    const std::string bytes = model.SerializeAsString();
    const TemporaryDirectory directory;
    const fs::path path = directory.write("model.onnx", bytes);
    const Module module = import_onnx(path);
    EXPECT_TRUE(close(run(module, {}), weight));

    // Had the weight been copied while importing, it would not follow the file.
    std::fstream(path, std::ios::in | std::ios::out | std::ios::binary)
            .seekp(static_cast<std::streamoff>(bytes.find(bytes_of(weight))))
        << bytes_of(f32({}, {7})) << std::flush;
    EXPECT_EQ(constant_of(module.graph->results().front())->load().values<double>().front(), 7);
  }
}

TEST(OnnxFile, ReadsEachTypedField) {
  const auto holds = [](std::string_view type, std::string_view elements, const Tensor& expected) {
    return gives(
        fmt::format("() => ({0} y) <{0}[2] w = {{{1}}}> {{ y = Identity(w) }}", type, elements), {},
        expected);
  };
  EXPECT_TRUE(holds("float", "1.5, -2", f32({2}, {1.5, -2})));
  EXPECT_TRUE(holds("double", "1.5, -2", tensor(DType::kF64, {2}, {1.5, -2})));
  EXPECT_TRUE(holds("int8", "-128, 127", tensor(DType::kI8, {2}, {-128, 127})));
  EXPECT_TRUE(holds("uint16", "0, 65535", tensor(DType::kU16, {2}, {0, 65535})));
  EXPECT_TRUE(holds("uint32", "1, 4294967295", tensor(DType::kU32, {2}, {1, 4294967295})));
  EXPECT_TRUE(holds("int64", "-1, 8589934592", i64({2}, {-1, 8589934592})));
  EXPECT_TRUE(holds("bool", "0, 1", tensor(DType::kBool, {2}, {0, 1})));
  EXPECT_TRUE(holds("float16", "15360, 49152", tensor(DType::kF16, {2}, {1, -2})));
  EXPECT_TRUE(holds("bfloat16", "16256, 49152", tensor(DType::kBF16, {2}, {1, -2})));
}

TEST(OnnxFile, AnyNonZeroByteIsTrue) {
  onnx::ModelProto model = weight_model(3, onnx::TensorProto::BOOL);
  weight_of(model).set_raw_data("\x00\x01\xff"s);
  EXPECT_EQ(bytes_of(run(import_bytes(model.SerializeAsString()), {})), "\x00\x01\x01"s);
}

TEST(OnnxFile, DataMustFitItsShape) {
  onnx::ModelProto model = weight_model(std::int64_t{1} << 40);
  EXPECT_TRUE(refuses_bytes(model.SerializeAsString(), "initializer \"w\": it has 0 elements"));
  weight_of(model).set_raw_data("abcd");
  EXPECT_TRUE(refuses_bytes(model.SerializeAsString(), "it has 4 bytes of data"));
  EXPECT_TRUE(refuses_bytes(weight_model(-1).SerializeAsString(), "initializer \"w\""));
  EXPECT_TRUE(refuses_bytes(weight_model(1, onnx::TensorProto::INT4).SerializeAsString(), "int4"));
}

TEST(OnnxFile, ReadsExternalDataPastFourGigabytes) {
  constexpr std::streamoff kOffset = (std::streamoff{1} << 32) + 6;
  const TemporaryDirectory directory;
  std::ofstream(directory / "data", std::ios::binary).seekp(kOffset) << bytes_of(counting({4}));
  std::vector<fs::path> opened;
  const Module module =
      import_onnx(directory.write("model.onnx", external_model("data", std::to_string(kOffset))),
                  {.on_data_file = [&](const fs::path& path) { opened.push_back(path); }});
  EXPECT_TRUE(close(run(module, {}), counting({4})));
  EXPECT_EQ(opened, std::vector{directory / "data"});
}

TEST(OnnxFile, FollowsTheLinksOfAHubCache) {
  const TemporaryDirectory cache;
  cache.write("blobs/aa", external_model("model.onnx_data"));
  cache.write("blobs/bb", bytes_of(counting({4})));
  fs::create_directories(cache / "snapshots/main");
  fs::create_symlink("../../blobs/aa", cache / "snapshots/main/model.onnx");
  fs::create_symlink("../../blobs/bb", cache / "snapshots/main/model.onnx_data");
  EXPECT_TRUE(close(run(import_onnx(cache / "snapshots/main/model.onnx"), {}), counting({4})));
}

TEST(OnnxFile, RefusesDataOutsideTheModelsFolder) {
  const TemporaryDirectory directory;
  const fs::path outside = directory.write("model-other/data", bytes_of(counting({4})));
  fs::create_directories(directory / "model/inner");
  fs::create_symlink(outside, directory / "model/link");
  fs::create_directory_symlink(outside.parent_path(), directory / "model/folder");
  for (const std::string& location : {"../model-other/data"s, "inner/../../model-other/data"s,
                                      outside.string(), "link"s, "folder/data"s}) {
    const fs::path model = directory.write("model/model.onnx", external_model(location));
    EXPECT_TRUE(raises([&] { import_onnx(model); }, "is refused")) << location;
  }
}

TEST(OnnxFile, NamesAFaultyDataFile) {
  const TemporaryDirectory directory;
  directory.write("weights.bin", bytes_of(counting({4})));
  const auto refuses = [&](const std::string& bytes, std::string_view fragment) {
    return raises([&] { import_onnx(directory.write("model.onnx", bytes)); }, fragment);
  };
  EXPECT_TRUE(refuses(external_model("gone.bin"), "gone.bin\" is missing"));
  EXPECT_TRUE(refuses(external_model("weights.bin", "4"), "weights.bin\" is cut short"));
  EXPECT_TRUE(refuses(external_model("weights.bin", "18446744073709551615"), "is cut short"));
  EXPECT_TRUE(refuses(external_model("weights.bin", "-4"), "no number of bytes"));
  EXPECT_TRUE(refuses(external_model("weights.bin", "0", "12"), "it has 12 bytes"));
  EXPECT_TRUE(refuses(external_model(""), "is no file name"));
}

TEST(OnnxFile, SaysWhatAFileIsInstead) {
  const TemporaryDirectory directory;
  EXPECT_TRUE(raises([&] { import_onnx(directory / "absent.onnx"); }, "absent.onnx"));
  EXPECT_TRUE(refuses_bytes("", "model.onnx: the file is empty"));
  EXPECT_TRUE(refuses_bytes("version https://git-lfs.github.com/spec/v1\nsize 9\n", "Git LFS"));
  EXPECT_TRUE(refuses_bytes("\n<!DOCTYPE html>\n<html></html>", "HTML page"));
  EXPECT_TRUE(refuses_bytes("\x80\x02\x8a\x0a...", "PyTorch checkpoint"));
  EXPECT_TRUE(refuses_bytes("PK\x03\x04...", "zip archive"));
  EXPECT_TRUE(refuses_bytes("\x40\0\0\0\0\0\0\0{\"w\":"s, "safetensors"));
  EXPECT_TRUE(refuses_bytes("{\"model_type\": \"bert\"}", "JSON"));
  EXPECT_TRUE(refuses_bytes("Entry not found", "text file"));
  EXPECT_TRUE(refuses_bytes(std::string(100, '\0'), "not an ONNX model"));
}

TEST(OnnxFile, EveryCutOfAModelIsCalledCutShort) {
  const std::string whole = serialize("(float[n] x) => (float y) { y = Relu(x) }");
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_TRUE(refuses_bytes(whole.substr(0, size), "cut short")) << size;
  }
}

TEST(OnnxFile, RefusesEndlessNesting) {
  onnx::ModelProto model = parse_onnx("(float x) => (float y) { y = Relu(x) }");
  onnx::GraphProto* graph = model.mutable_graph();
  for (int depth = 0; depth < 200; ++depth) {
    graph = graph->add_node()->add_attribute()->mutable_g();
  }
  EXPECT_TRUE(refuses_bytes(model.SerializeAsString(), "subgraphs nest too deeply"));
}

TEST(OnnxFile, KeepsMetadata) {
  onnx::ModelProto model = parse_onnx("(float x) => (float y) { y = Relu(x) }");
  onnx::StringStringEntryProto& entry = *model.add_metadata_props();
  entry.set_key("names");
  entry.set_value("{0: 'cat'}");
  EXPECT_EQ(import_bytes(model.SerializeAsString()).metadata.at("names"), "{0: 'cat'}");
}

TEST(OnnxFile, ReadsATensorFile) {
  onnx::ModelProto model = weight_model(3);
  weight_of(model).set_raw_data(bytes_of(counting({3})));
  const TemporaryDirectory directory;
  const auto [name, tensor] =
      read_onnx_tensor(directory.write("input_0.pb", weight_of(model).SerializeAsString()));
  EXPECT_EQ(name, "w");
  EXPECT_TRUE(close(tensor, counting({3})));
  EXPECT_TRUE(raises([&] { read_onnx_tensor(directory.write("bad.pb", "hello")); }, "bad.pb"));
}

}  // namespace
}  // namespace mxc::testing
