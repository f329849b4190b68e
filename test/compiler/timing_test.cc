// The statistics of `bench --compare`, on samples that are made up.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>
#include <string>
#include <utility>

#include "compiler/profile/statistics.h"
#include "compiler/profile/turns.h"

namespace mxc {
namespace {

TEST(Statistics, Median) {
  EXPECT_EQ(median({7}), 7);
  EXPECT_EQ(median({9, 1, 2}), 2);
  EXPECT_EQ(median({9, 1, 2, 4}), 3);
}

// The ratios are 1, 2, ..., so a bound is its own rank.
Ratio ratio_of_ranks(std::size_t pairs) {
  std::vector<double> ranks(pairs);
  std::iota(ranks.rbegin(), ranks.rend(), 1);
  return paired_ratio(ranks, std::vector<double>(pairs, 1));
}

TEST(Statistics, IntervalHasTheRanksOfTheSignTest) {
  for (const auto& [pairs, rank] :
       {std::pair(6, 1), {9, 2}, {10, 2}, {20, 6}, {100, 40}, {1000, 469}, {10'000, 4902}}) {
    const Bounds interval = ratio_of_ranks(pairs).interval.value_or(Bounds());
    EXPECT_EQ(interval.low, rank);
    EXPECT_EQ(interval.high, pairs + 1 - rank);
  }
}

TEST(Statistics, FivePairsProveNothing) {
  const Ratio ratio = paired_ratio(std::vector<double>(5, 3), std::vector<double>(5, 1));
  EXPECT_EQ(ratio.median, 3);
  EXPECT_FALSE(ratio.interval);
  EXPECT_TRUE(ratio.within_noise());
}

// Of 400 comparisons, on a machine that drifts by 30%, jitters by 3% and stalls in a tenth of the
// turns, how many find a difference.
int differences_found(double true_ratio) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-msc*): the test must repeat.
  std::normal_distribution<double> jitter(1, 0.03);
  std::bernoulli_distribution stalls(0.1);
  int found = 0;
  for (int comparison = 0; comparison < 400; ++comparison) {
    int turn = 0;
    const auto side = [&](double work) {
      return [&, work] {
        const double drift = 1 + (0.3 * std::sin(++turn / 40.0));
        return work * drift * jitter(random) * (stalls(random) ? 3 : 1);
      };
    };
    const auto times = time_in_turns({side(100), side(100 * true_ratio)}, {.fewest = 40});
    found += paired_ratio(times[1], times[0]).within_noise() ? 0 : 1;
  }
  return found;
}

TEST(Statistics, EqualSidesAreSeldomToldApart) { EXPECT_LE(differences_found(1), 28); }

TEST(Statistics, ATenthIsFoundUnderALargerDrift) { EXPECT_GE(differences_found(1.1), 380); }

TEST(Turns, TheSidesLeadInTurn) {
  std::string order;
  const auto side = [&](char name, double milliseconds) {
    return [&order, name, milliseconds] {
      order += name;
      return milliseconds;
    };
  };
  const auto times = time_in_turns({side('a', 100), side('b', 200)}, {.fewest = 4});
  EXPECT_EQ(order, "abbaabba");
  EXPECT_EQ(times[0], std::vector<double>(4, 100));
  EXPECT_EQ(times[1], std::vector<double>(4, 200));
}

TEST(Turns, AQuickSideIsNotChargedForColdCaches) {
  int last = -1;
  const auto side = [&](int number) {
    return [&last, number] { return std::exchange(last, number) == number ? 10.0 : 25.0; };
  };
  for (const std::vector<double>& times : time_in_turns({side(0), side(1)}, {.fewest = 4})) {
    EXPECT_EQ(times, std::vector<double>(4, 10));
  }
}

}  // namespace
}  // namespace mxc
