// Packed and relative attention at the edges of the CUDA kernel's tiles, and with bad inputs.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

#include "test/cuda/sessions.h"
#include "test/support/errors.h"

namespace mxc::testing {
namespace {

using Numbers = std::vector<double>;

// Each kind of arithmetic, and each width of tile.
struct Heads {
  double tolerance() const {
    return byte_width(dtype) > 2 && !tf32 ? 1e-5 : 3 * machine_epsilon(tf32 ? DType::kF16 : dtype);
  }

  // In the text, {0} is the type, {1} the number of features, and {2} the type of the scores.
  Session session(std::string_view graph) const {
    const DType scores = byte_width(dtype) == 2 ? DType::kF32 : dtype;
    return Session(
        cuda_model(fmt::format(fmt::runtime(graph), dtype, features, scores), {.tf32 = tf32}));
  }

  DType dtype = DType::kF32;
  int features = 4;
  bool tf32 = false;
};

std::ostream& operator<<(std::ostream& out, const Heads& heads) {
  return out << fmt::format("{}{}_{}", heads.tf32 ? "t" : "", heads.dtype, heads.features);
}

Tensor vector_of(const Numbers& numbers) { return i64({std::ssize(numbers)}, numbers); }

Numbers starts_of(const Numbers& lengths) {
  Numbers starts(lengths.size() + 1, 0);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  return starts;
}

Tensors inputs_of(const Session& session, const Bindings& sizes) {
  Random random(1);
  return random_inputs(session.model().module(), sizes, random);
}

constexpr std::string_view kPacked = R"(graph(%query_starts: i64[b], %key_starts: i64[b],
    %q: {0}[n, 2, {1}], %k: {0}[m, 1, {1}], %v: {0}[m, 1, {1}], %bias: {2}[m], %mask: bool[m]) {{
  %y = packed_attention %q, %k, %v, %query_starts, %key_starts, %bias, %mask
       {{longest = 140, scale = 0.1, masked_score = -3.4e38}} from "attend"
  yield %y }})";

Tensors packed_inputs(const Session& session, const Numbers& query_starts,
                      const Numbers& key_starts, std::int64_t queries, std::int64_t keys) {
  Tensors inputs =
      inputs_of(session, {{"b", std::ssize(query_starts)}, {"n", queries}, {"m", keys}});
  inputs[0] = vector_of(query_starts);
  inputs[1] = vector_of(key_starts);
  return inputs;
}

Tensors packed_inputs(const Session& session, const Numbers& queries, const Numbers& keys) {
  const Numbers query_starts = starts_of(queries);
  const Numbers key_starts = starts_of(keys);
  return packed_inputs(session, query_starts, key_starts,
                       static_cast<std::int64_t>(query_starts.back()),
                       static_cast<std::int64_t>(key_starts.back()));
}

class CudaPackedAttention : public ::testing::TestWithParam<Heads> {};

TEST_P(CudaPackedAttention, TakesSequencesThatEndAnywhereInATile) {
  Session session = GetParam().session(kPacked);
  // The mean lengths give one, two and four warps for the keys.
  for (const auto& [queries, keys] : std::initializer_list<std::pair<Numbers, Numbers>>{
           {{0, 64, 1, 0, 65, 17, 0}, {3, 32, 33, 0, 31, 0, 2}},
           {{15, 33}, {64, 35}},
           {{1, 1, 16}, {140, 129, 1}},
           {{5}, {0}}}) {
    EXPECT_TRUE(runs_right(session, packed_inputs(session, queries, keys), GetParam().tolerance()))
        << fmt::format("{} queries", fmt::join(queries, ", "));
  }
}

TEST_P(CudaPackedAttention, KeepsANanToItsOwnSequence) {
  Session session = GetParam().session(kPacked);
  Tensors inputs = packed_inputs(session, {3, 2, 4}, {5, 1, 6});
  for (Tensor* operand : {&inputs[3], &inputs[4]}) {
    Numbers values = operand->values<double>();
    values.at(std::size_t{5} * GetParam().features) = std::numeric_limits<double>::quiet_NaN();
    *operand = tensor(operand->dtype(), operand->shape(), values);
  }
  EXPECT_TRUE(runs_right(session, inputs, GetParam().tolerance()));
}

// The last is beyond the fused kernel.
INSTANTIATE_TEST_SUITE_P(Heads, CudaPackedAttention,
                         ::testing::Values(Heads{DType::kF16, 64}, Heads{DType::kBF16, 72},
                                           Heads{DType::kF32, 5}, Heads{DType::kF32, 40, true},
                                           Heads{DType::kF16, 130}),
                         ::testing::PrintToStringParamName());

// With one key, a query's result is that key's value.
TEST(CudaPackedSequences, MayOutnumberTheLaterAxesOfAGrid) {
  constexpr std::int64_t kSequences = 70'000;
  constexpr std::int64_t kSpacing = 100;  // The others are empty.
  Numbers lengths(kSequences, 0);
  for (std::int64_t sequence = kSpacing - 1; sequence < kSequences; sequence += kSpacing) {
    lengths[sequence] = 1;
  }
  Session session(cuda_model(R"(graph(%starts: i64[70001], %x: f16[n, 1, 1]) {
    %y = packed_attention %x, %x, %x, %starts, %starts {longest = 1000000, scale = 1.0}
    yield %y })"));
  Tensors inputs = inputs_of(session, {{"n", kSequences / kSpacing}});
  inputs[0] = vector_of(starts_of(lengths));
  EXPECT_TRUE(close(session.run(inputs).front(), inputs[1]));
}

TEST(CudaPackedSequences, MayChangeBetweenReplays) {
  Session session = Heads().session(kPacked);
  for (const double first : {10, 70, 0, 33, 64}) {
    EXPECT_TRUE(
        runs_right(session, packed_inputs(session, {first, 70 - first}, {70 - first, first})));
  }
}

TEST(CudaPackedSequences, WithBadStartsAreAnErrorAndTheSessionGoesOn) {
  const Numbers good{0, 50, 100, 150, 200};
  Session fused = Heads().session(kPacked);
  Session unpacked = Heads{.features = 129}.session(kPacked);
  for (const Numbers& bad : std::initializer_list<Numbers>{{1, 50, 100, 150, 200},
                                                           {-1, 50, 100, 150, 200},
                                                           {0, 50, 100, 150, 199},
                                                           {0, 50, 100, 150, 201},
                                                           {0, 120, 60, 150, 200},
                                                           {0, 50, 140, 70, 200},
                                                           {0, 50, 4e18, 150, 200},
                                                           {0, -4e18, 100, 150, 200},
                                                           {0, 50, 0x1p32 + 100, 150, 200},
                                                           {0, 10, 151, 160, 200}}) {
    for (const Tensors& inputs :
         {packed_inputs(fused, bad, good, 200, 200), packed_inputs(fused, good, bad, 200, 200)}) {
      EXPECT_TRUE(raises([&] { fused.run(inputs); },
                         R"(packed_attention "attend": the starts of the sequences must rise )"
                         "from 0 to 200, in steps of at most 140"))
          << fmt::format("{}", fmt::join(bad, ", "));
    }
    EXPECT_TRUE(
        raises([&] { unpacked.run(packed_inputs(unpacked, bad, good, 200, 200)); }, "attend"));
  }
  EXPECT_TRUE(raises([&] { fused.run(packed_inputs(fused, {0}, {0}, 3, 0)); }, "from 0 to 3"));
  EXPECT_TRUE(runs_right(fused, packed_inputs(fused, good, good, 200, 200)));
}

constexpr std::string_view kRelative =
    R"(graph(%key_rows: i64[s + t - 1], %query_rows: i64[s + t - 1],
    %q: {0}[b, s, 2, {1}], %k: {0}[b, t, 2, {1}], %v: {0}[b, t, 2, {1}],
    %mask: bool[b, 1, 1, t], %query_mask: bool[b, 1, s, 1], %position_keys: {0}[2, 100, {1}],
    %position_queries: {0}[2, 70, {1}], %distances: {2}[2, s + t - 1]) {{
  %y = relative_attention %q, %k, %v, none, %mask, %query_mask, %position_keys, %key_rows,
       %position_queries, %query_rows, %distances {{scale = 0.05, masked_score = -3.4e38}}
       from "attend"
  yield %y }})";

// One table's rows rise with the distance. The other's fall, and count from the end.
Tensors relative_inputs(const Session& session, std::int64_t batches, std::int64_t queries,
                        std::int64_t keys) {
  Tensors inputs = inputs_of(session, {{"b", batches}, {"s", queries}, {"t", keys}});
  Numbers rising;
  Numbers falling;
  for (std::int64_t distance = 0; distance < queries + keys - 1; ++distance) {
    rising.push_back(static_cast<double>(std::clamp<std::int64_t>(distance - 33, 0, 99)));
    falling.push_back(static_cast<double>(std::max<std::int64_t>(-1 - (distance / 2), -70)));
  }
  inputs[0] = vector_of(rising);
  inputs[1] = vector_of(falling);
  return inputs;
}

class CudaRelativeAttention : public ::testing::TestWithParam<Heads> {};

TEST_P(CudaRelativeAttention, TakesLengthsThatEndAnywhereInATile) {
  Session session = GetParam().session(kRelative);
  for (const auto& [batches, queries, keys] :
       {std::array{2, 17, 33}, {1, 66, 129}, {2, 1, 65}, {1, 130, 2}, {1, 1, 1}, {1, 2, 0}}) {
    EXPECT_TRUE(runs_right(session, relative_inputs(session, batches, queries, keys),
                           GetParam().tolerance()))
        << queries << " queries, " << keys << " keys";
  }
}

INSTANTIATE_TEST_SUITE_P(Heads, CudaRelativeAttention,
                         ::testing::Values(Heads{DType::kF16, 64}, Heads{DType::kBF16, 72},
                                           Heads{DType::kF32, 5}, Heads{DType::kF32, 40, true}),
                         ::testing::PrintToStringParamName());

TEST(CudaRelativePositions, OutOfRangeAreAnErrorAndTheSessionGoesOn) {
  Session session = Heads().session(kRelative);
  for (const auto& [operand, distance, row, message] :
       {std::tuple{0, 0, 100.0, R"(input "key_rows", read by relative_attention "attend")"},
        {0, 138, -0x1p32, "the index -4294967296 is out of range for a table of 100 entries"},
        {1, 138, -71.0, R"(input "query_rows")"}}) {
    Tensors inputs = relative_inputs(session, 1, 70, 70);
    Numbers rows = inputs.at(operand).values<double>();
    rows.at(distance) = row;
    inputs.at(operand) = vector_of(rows);
    EXPECT_TRUE(raises([&] { session.run(inputs); }, message));
  }
  EXPECT_TRUE(runs_right(session, relative_inputs(session, 1, 70, 70)));
}

TEST(CudaRelativePositions, TakeMemoryInProportionToTheLength) {
  const auto arena_bytes = [](std::int64_t length) {
    Session session = Heads().session(kRelative);
    session.run(relative_inputs(session, 1, length, length));
    return session.arena_bytes();
  };
  EXPECT_LE(arena_bytes(256), 4 * arena_bytes(64));
}

}  // namespace
}  // namespace mxc::testing
