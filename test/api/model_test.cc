// Loading and describing models, and the errors of the C API.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <thread>

#include "test/api/models.h"
#include "test/support/temporary_directory.h"

namespace mxc::testing {
namespace {

const Integers kIds{3, 63, 0};

// Also checks that a failure leaves no model.
mxc_status load(std::string_view bytes, const mxc_model_options* options = nullptr) {
  auto* model = reinterpret_cast<mxc_model*>(&bytes);
  const mxc_status status = mxc_model_load_memory(bytes.data(), bytes.size(), options, &model);
  EXPECT_EQ(model != nullptr, status == MXC_OK);
  mxc_model_release(model);
  return status;
}

std::string spell(const mxc_port& port) {
  std::string text = port.name;
  for (const mxc_dim& dim : std::span(port.dims, port.rank)) {
    text += "; " + std::string(dim.text) + " in " + std::to_string(dim.min) + ".." +
            std::to_string(dim.max);
  }
  return text;
}

TEST(ApiVersion, IsThatOfTheHeader) {
  EXPECT_EQ(mxc_api_version(), MXC_API_VERSION);
  EXPECT_EQ(std::ranges::count(std::string_view(mxc_version()), '.'), 2);
}

TEST(ApiLoad, ASessionOutlivesTheModelAndTheFile) {
  const TemporaryDirectory folder;
  const std::filesystem::path path = folder.write("model.mxc", compiled(kLookup));
  api::Session session(api::Model::load(path));
  std::filesystem::remove(path);
  EXPECT_TRUE(is_lookup_of(look_up(session, kIds), kIds));
}

TEST(ApiLoad, CopiesBytesUnlessToldToBorrowThem) {
  for (const int borrow : {0, 1}) {
    std::string bytes = compiled(kLookup);
    api::ModelOptions options;
    options.borrow_bytes = borrow;
    api::Session session(api::Model::load_memory(bytes.data(), bytes.size(), options));
    std::ranges::fill(bytes, '\0');
    EXPECT_EQ(static_cast<bool>(is_lookup_of(look_up(session, kIds), kIds)), borrow == 0);
  }
}

TEST(ApiLoad, TakesBytesAtAnyAlignmentAndLeavesThemAlone) {
  const std::string bytes = compiled(kLookup);
  for (const int shift : {0, 1, 2, 4, 8}) {
    for (const int borrow : {0, 1}) {
      const std::string shifted = std::string(shift, ' ') + bytes;
      api::ModelOptions options;
      options.borrow_bytes = borrow;
      options.check_weights = 1;
      options.pack_weights = 1;
      api::Session session(api::Model::load_memory(&shifted[shift], bytes.size(), options));
      EXPECT_TRUE(is_lookup_of(look_up(session, kIds), kIds));
      EXPECT_TRUE(shifted.ends_with(bytes));
    }
  }
}

TEST(ApiLoad, ChecksTheWeightsOnRequest) {
  std::string bytes = compiled(kLookup);
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_EQ(load(bytes), MXC_OK);
  api::ModelOptions options;
  options.check_weights = 1;
  EXPECT_TRUE(failed(load(bytes, &options), "fails the checksum"));
  const TemporaryDirectory folder;
  mxc_model* model = nullptr;
  EXPECT_TRUE(failed(mxc_model_load(folder.write("model.mxc", bytes).c_str(), &options, &model),
                     "fails the checksum"));
}

TEST(ApiLoad, RefusesWhatItCannotRun) {
  const std::string bytes = compiled(kLookup);
  EXPECT_TRUE(failed(load(""), "mxc compile"));
  EXPECT_TRUE(failed(load(kLookup), "mxc compile"));
  EXPECT_TRUE(failed(load(bytes.substr(0, bytes.size() - 1)), "cut short"));
  EXPECT_TRUE(failed(load(compiled(kLookup, {{"target", "tpu"}})), "the target \"tpu\""));
  EXPECT_TRUE(failed(load(compiled(kLookup, {{"specialized-for", "axes"}})),
                     "make those inputs constants"));

  const TemporaryDirectory folder;
  mxc_model* model = nullptr;
  EXPECT_TRUE(failed(mxc_model_load((folder / "absent").c_str(), nullptr, &model), "No such file"));
  EXPECT_TRUE(failed(mxc_model_load(folder.path().c_str(), nullptr, &model), "a folder"));
  EXPECT_TRUE(failed(mxc_model_load(folder.write("a.onnx", "\b\b").c_str(), nullptr, &model),
                     "a.onnx\" is no compiled model"));
}

TEST(ApiLoad, TheTargetCanBeOverridden) {
  const std::string bytes = compiled(kLookup, {{"target", "cuda"}});
  api::ModelOptions options;
  options.target = MXC_TARGET_CPU;
  EXPECT_EQ(api::Model::load_memory(bytes.data(), bytes.size(), options).info().target,
            MXC_TARGET_CPU);
  options.target = 7;
  EXPECT_TRUE(failed(load(bytes, &options), "`target` is 7"));
}

TEST(ApiLoad, RefusesNullArguments) {
  mxc_model* model = nullptr;
  const mxc_model_info* info = nullptr;
  EXPECT_TRUE(failed(mxc_model_load(nullptr, nullptr, &model), "`path` is NULL"));
  EXPECT_TRUE(failed(mxc_model_load("a", nullptr, nullptr), "`model` is NULL"));
  EXPECT_TRUE(failed(mxc_model_load_memory(nullptr, 9, nullptr, &model), "`bytes` is NULL"));
  EXPECT_TRUE(failed(mxc_model_load_memory("a", 1, nullptr, nullptr), "`model` is NULL"));
  EXPECT_TRUE(failed(mxc_model_load_memory("a", SIZE_MAX, nullptr, &model), "`size` is"));
  EXPECT_TRUE(failed(mxc_model_describe(nullptr, &info), "`model` is NULL"));
  EXPECT_TRUE(failed(mxc_model_describe(model_of(kLookup).get(), nullptr), "`info` is NULL"));
}

TEST(ApiOptions, MayComeFromAnEarlierOrALaterHeader) {
  const std::string bytes = compiled(kNegation);
  const mxc_model_options earlier{.size = sizeof(std::size_t), .target = 7};
  EXPECT_EQ(load(bytes, &earlier), MXC_OK);

  struct Later {
    mxc_model_options known;
    std::int64_t added;
  } later{.known = {.size = sizeof later}};
  EXPECT_EQ(load(bytes, &later.known), MXC_OK);
  later.added = 1;
  EXPECT_TRUE(failed(load(bytes, &later.known), "use a newer library"));

  for (const std::size_t size : {0UL, 9UL, SIZE_MAX - 7}) {
    const mxc_model_options unset{.size = size};
    EXPECT_TRUE(failed(load(bytes, &unset), "set it to their sizeof"));
  }
}

TEST(ApiDescription, GivesNamesTypesRangesAndMetadata) {
  const api::Model model = model_of(R"(symbol n in [2, 16]
    metadata version = "a\x00b"  metadata author = "me"
    graph(%x: f16[n, 3], %flag: bool[]) -> (twice, same) {
      %y = concat %x, %x {axis = 0}
      yield %y, %flag })");
  const mxc_model_info& info = model.info();
  ASSERT_EQ(info.input_count, 2);
  ASSERT_EQ(info.output_count, 2);
  EXPECT_EQ(spell(*info.inputs[0]), "x; n in 2..16; 3 in 3..3");
  EXPECT_EQ(spell(*info.inputs[1]), "flag");
  EXPECT_EQ(spell(*info.outputs[0]), "twice; 2*n in 4..32; 3 in 3..3");
  EXPECT_EQ(info.inputs[0]->dtype, MXC_F16);
  EXPECT_EQ(info.outputs[1]->dtype, MXC_BOOL);
  ASSERT_EQ(info.metadata_count, 2);
  EXPECT_STREQ(info.metadata[0].key, "author");
  EXPECT_STREQ(info.metadata[0].value, "me");
  EXPECT_EQ(std::string(info.metadata[1].value, info.metadata[1].value_size),
            std::string("a\0b", 3));
}

TEST(ApiOutputShapes, NeedNoElements) {
  const api::Model model = model_of(kPrefix);
  std::vector inputs{api::view<float>(nullptr, {5}), api::view<std::int64_t>(nullptr, {1})};
  std::vector<mxc_tensor> outputs = model.output_shapes(inputs);
  EXPECT_EQ(shape_of(outputs[0]), Integers{MXC_UNKNOWN_SIZE});
  EXPECT_EQ(shape_of(outputs[1]), Integers{5});
  EXPECT_EQ(api::byte_size(outputs[1]), 20);
  std::size_t size = 0;
  EXPECT_TRUE(failed(mxc_tensor_byte_size(outputs.data(), &size), "mxc_session_run_allocating"));

  const auto describe = [&](const mxc_model* handle, mxc_tensor* to, std::size_t count) {
    return mxc_model_output_shapes(handle, inputs.data(), 2, to, count);
  };
  EXPECT_TRUE(failed(describe(nullptr, outputs.data(), 2), "`model` is NULL"));
  EXPECT_TRUE(failed(describe(model.get(), nullptr, 2), "`outputs` is NULL"));
  EXPECT_TRUE(failed(describe(model.get(), outputs.data(), 1), "`output_count` is 1"));
  inputs[1].shape[0] = 2;
  EXPECT_TRUE(failed(describe(model.get(), outputs.data(), 2), "input \"size\""));
}

TEST(ApiByteSize, RefusesNonsense) {
  std::size_t size = 0;
  const auto measure = [&](const Integers& shape) {
    const mxc_tensor tensor = api::view<double>(nullptr, shape);
    return mxc_tensor_byte_size(&tensor, &size);
  };
  EXPECT_EQ(measure({}), MXC_OK);
  EXPECT_EQ(size, 8);
  EXPECT_TRUE(failed(measure({-2, -2}), "negative"));
  EXPECT_TRUE(failed(measure({INT64_MAX / 2}), "overflows"));
  EXPECT_TRUE(failed(mxc_tensor_byte_size(nullptr, &size), "`tensor` is NULL"));
  const mxc_tensor scalar = api::view<float>(nullptr, {});
  EXPECT_TRUE(failed(mxc_tensor_byte_size(&scalar, nullptr), "`size` is NULL"));
}

TEST(ApiLastError, BelongsToItsThread) {
  EXPECT_NE(load(""), MXC_OK);
  std::jthread([] {
    EXPECT_STREQ(mxc_last_error(), "");
    EXPECT_TRUE(failed(mxc_model_describe(nullptr, nullptr), "is NULL"));
  }).join();
  EXPECT_TRUE(failed(MXC_BAD_INPUT, "no compiled model"));
}

TEST(ApiLastError, KeepsTheEndsAndWholeCharactersOfALongMessage) {
  for (std::string path : {"", "x"}) {
    for (int i = 0; i < 5000; ++i) {
      path += "é";
    }
    mxc_model* model = nullptr;
    EXPECT_TRUE(failed(mxc_model_load(path.c_str(), nullptr, &model), "é ... é"));
    const std::string_view message = mxc_last_error();
    EXPECT_TRUE(message.starts_with("cannot read") && message.ends_with("too long")) << message;
  }
}

TEST(ApiWrapper, ThrowsTheStatusAndTheMessage) {
  try {
    api::Model::load("/absent.mxc");
    FAIL();
  } catch (const api::Error& error) {
    EXPECT_EQ(error.status(), MXC_BAD_INPUT);
    EXPECT_STREQ(error.what(), mxc_last_error());
  }
  EXPECT_THROW(api::view<float>(nullptr, Integers(MXC_MAX_RANK + 1, 1)), api::Error);
  EXPECT_THROW(api::elements<float>(api::view<int>(nullptr, {})), api::Error);
}

static_assert(api::dtype_of<const bool>() == MXC_BOOL && api::dtype_of<double>() == MXC_F64);
static_assert(api::dtype_of<std::int8_t>() == MXC_I8 && api::dtype_of<std::int32_t>() == MXC_I32);
static_assert(api::dtype_of<std::uint16_t>() == MXC_U16 && api::dtype_of<std::size_t>() == MXC_U64);

}  // namespace
}  // namespace mxc::testing
