#include "compiler/profile/turns.h"

#include "compiler/profile/statistics.h"

namespace mxc {
namespace {

constexpr std::size_t kMostRunsInTurn = 15;
constexpr double kTurnMilliseconds = 30;

// The first run only warms the caches, unless it is too long for them to matter.
double take_turn(const std::function<double()>& run) {
  double spent = run();
  if (spent >= kTurnMilliseconds) {
    return spent;
  }
  std::vector<double> times;
  while (times.size() < kMostRunsInTurn && spent < kTurnMilliseconds) {
    spent += times.emplace_back(run());
  }
  return median(times);
}

}  // namespace

std::array<std::vector<double>, 2> time_in_turns(const Contenders& sides, const Series& rounds) {
  std::array<std::vector<double>, 2> times;
  repeat(rounds, [&] {
    const std::size_t leader = times[0].size() % 2;
    for (const std::size_t side : {leader, 1 - leader}) {
      times.at(side).push_back(take_turn(sides.at(side)));
    }
  });
  return times;
}

}  // namespace mxc
