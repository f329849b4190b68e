#include "tools/cli/console.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace mxc::cli {
namespace {

constexpr std::chrono::seconds kFirstNotice{1};
constexpr std::chrono::seconds kNoticeInterval{10};

// There is nowhere left to report that this failed.
void print_message(const char* prefix, std::string_view message) noexcept {
  std::fprintf(stderr, "mxc: %s%.*s\n", prefix, static_cast<int>(message.size()), message.data());
}

}  // namespace

void print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail(ErrorKind::kResource, "cannot write to standard output: {}",
         std::generic_category().message(errno));
  }
}

void print_error(std::string_view message) noexcept { print_message("error: ", message); }

Console::Console(bool json)
    : json_(json),
      observer_{.stage = [this](const std::string& stage) { start_stage(stage); },
                .warn = [this](const std::string& message) { warn(message); },
                .trace = [](const std::string& lines) { std::fputs(lines.c_str(), stderr); }},
      watcher_([this](const std::stop_token& stop) { watch(stop); }) {}

void Console::start_stage(const std::string& stage) {
  const std::scoped_lock lock(mutex_);
  stage_ = stage;
  stage_start_ = Clock::now();
  changed_.notify_one();
}

void Console::warn(const std::string& message) {
  if (warnings_.insert(message).second) {
    print_message("warning: ", message);
  }
}

void Console::watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !stage_.empty(); }) && !stop.stop_requested()) {
    const Clock::time_point start = stage_start_;
    const auto is_over = [&] { return stage_start_ != start; };
    for (std::chrono::seconds elapsed = kFirstNotice;
         !changed_.wait_until(lock, stop, start + elapsed, is_over) && !stop.stop_requested();
         elapsed += kNoticeInterval - (elapsed % kNoticeInterval)) {
      std::fprintf(stderr, "mxc: %s (%d s)\n", stage_.c_str(), static_cast<int>(elapsed.count()));
    }
  }
}

}  // namespace mxc::cli
