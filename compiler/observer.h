// How a job tells its caller what it is doing.
#pragma once

#include <functional>
#include <string>

namespace mxc {

struct Observer {
  using Listener = std::function<void(const std::string&)>;

  // Called as each stage starts, with words such as "optimising".
  Listener stage = [](const std::string&) {};
  Listener warn = [](const std::string&) {};
  // Whole lines that the options ask for beside the result, such as the times of the passes.
  Listener trace = [](const std::string&) {};
};

}  // namespace mxc
