// Answers requests as a server would: threads share one BERT-like encoder, each with a session of
// its own, and a request that takes too long is cancelled.
//
//   mxc compile examples/demo/encoder.onnx -o encoder.mxc
//   serve encoder.mxc "101 7 42 102" "101 9 102"
#include <chrono>
#include <cstdint>
#include <future>
#include <iostream>
#include <iterator>
#include <map>
#include <mxc/mxc.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace {

namespace api = mxc::api;
using Clock = std::chrono::steady_clock;
using Tokens = std::vector<std::int64_t>;

constexpr std::chrono::seconds kPatience(30);
constexpr std::size_t kShownValues = 4;

// The first values of the first token's vector. A real server keeps its sessions between requests.
std::string encode(const api::Model& model, const Tokens& tokens) {
  api::SessionOptions one_thread;
  one_thread.threads = 1;
  api::Session session(model, one_thread);

  const std::map<std::string, Tokens> request = {{"input_ids", tokens},
                                                 {"attention_mask", Tokens(tokens.size(), 1)},
                                                 {"token_type_ids", Tokens(tokens.size(), 0)}};
  const mxc_model_info& info = model.info();
  std::vector<mxc_tensor> inputs;
  for (std::size_t i = 0; i < info.input_count; ++i) {
    const Tokens& row = request.at(info.inputs[i]->name);
    inputs.push_back(api::view(row.data(), {1, static_cast<std::int64_t>(row.size())}));
  }

  Clock::time_point deadline = Clock::now() + kPatience;
  api::RunOptions in_time;
  in_time.context = &deadline;
  in_time.should_stop = [](void* context) {
    return Clock::now() > *static_cast<Clock::time_point*>(context) ? 1 : 0;
  };

  const api::Results results = session.run(inputs, in_time);
  const mxc_tensor hidden = results.at(0);
  const std::size_t count = api::byte_size(hidden) / sizeof(float);
  std::ostringstream answer;
  for (std::size_t i = 0; i < kShownValues && i < count; ++i) {
    answer << api::elements<float>(hidden)[i] << ' ';
  }
  return answer.str();
}

Tokens parse_tokens(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::int64_t>(words), std::istream_iterator<std::int64_t>()};
}

void serve(const std::string& path, const std::vector<std::string>& requests) {
  api::ModelOptions options;
  options.pack_weights = 1;  // So that the first requests are as fast as the others.
  const api::Model model = api::Model::load(path, options);

  std::vector<std::future<std::string>> answers;
  answers.reserve(requests.size());
  for (const std::string& request : requests) {
    answers.push_back(
        std::async(std::launch::async, encode, std::cref(model), parse_tokens(request)));
  }
  for (std::future<std::string>& answer : answers) {
    try {
      std::cout << answer.get() << '\n';
    } catch (const api::Error& error) {
      std::cout << "refused: " << error.what() << '\n';
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: serve MODEL.mxc \"TOKEN...\"...\n";
    return 1;
  }
  try {
    serve(argv[1], {argv + 2, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "serve: " << error.what() << '\n';
    return 1;
  }
}
