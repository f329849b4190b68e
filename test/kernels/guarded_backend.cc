#include "test/kernels/guarded_backend.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace mxc::testing {
namespace {

constexpr std::int64_t kBand = kBufferAlignment;
constexpr std::byte kDirt{0xff};

struct Part {
  std::int64_t offset;
  std::int64_t bytes;
};

void check_bands(std::span<const std::byte> memory, const Part& part) {
  for (const std::int64_t band : {part.offset - kBand, part.offset + part.bytes}) {
    invariant(std::ranges::count(memory.subspan(band, kBand), kDirt) == kBand,
              "the kernel wrote outside its memory");
  }
}

// The outer scratch holds each result and then the kernel's own scratch, all between bands.
PreparedKernel guard(const PreparedKernel& kernel, const Signature& signature) {
  std::vector<Part> parts;
  std::int64_t bytes = kBand;
  const auto add_part = [&](std::int64_t size) {
    parts.push_back({.offset = bytes, .bytes = size});
    bytes = round_up(bytes + size + kBand, kBufferAlignment);
  };
  for (const Layout& result : signature.results) {
    add_part(result.size() * byte_width(result.dtype));
  }
  add_part(kernel.scratch_bytes);

  const auto launch = [=](const Launch& outer) {
    std::vector<std::byte> host(bytes, kDirt);
    outer.stream.copy(outer.scratch, host.data(), bytes);
    std::vector<std::byte*> results(outer.results.size());
    for (std::size_t i = 0; i < outer.results.size(); ++i) {
      results[i] = outer.scratch + parts[i].offset;
    }
    kernel.launch({.operands = outer.operands,
                   .results = results,
                   .scratch = outer.scratch + parts.back().offset,
                   .stream = outer.stream,
                   .step = outer.step});
    outer.stream.copy(host.data(), outer.scratch, bytes);
    outer.stream.synchronize();
    for (const Part& part : parts) {
      check_bands(host, part);
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      outer.stream.copy(outer.results[i], host.data() + parts[i].offset, parts[i].bytes);
    }
    outer.stream.synchronize();
  };
  return {.scratch_bytes = bytes, .launch = launch};
}

Kernel guard(Kernel kernel) {
  kernel.prepare = [prepare = kernel.prepare](const Signature& signature) {
    return guard(prepare(signature), signature);
  };
  return kernel;
}

class GuardedBackend final : public Backend {
 public:
  explicit GuardedBackend(std::shared_ptr<const Backend> inner) : inner_(std::move(inner)) {}

  Kernel make_kernel(const Node& node, WeightCache& weights) const override {
    return guard(inner_->make_kernel(node, weights));
  }
  Kernel make_copy_kernel() const override { return guard(inner_->make_copy_kernel()); }

  std::string name() const override { return inner_->name(); }
  Module adapt(const Module& module) const override { return inner_->adapt(module); }
  std::optional<std::string> refusal(const Node& node) const override {
    return inner_->refusal(node);
  }
  bool allows_fallback() const override { return inner_->allows_fallback(); }
  std::shared_ptr<std::byte> allocate(std::int64_t bytes) const override {
    return inner_->allocate(bytes);
  }
  std::shared_ptr<const std::byte> upload(const Tensor& tensor) const override {
    return inner_->upload(tensor);
  }
  std::unique_ptr<Stream> open_stream(int threads) const override {
    return inner_->open_stream(threads);
  }

 private:
  std::shared_ptr<const Backend> inner_;
};

}  // namespace

std::shared_ptr<const Backend> guarded(std::shared_ptr<const Backend> backend) {
  return std::make_shared<const GuardedBackend>(std::move(backend));
}

}  // namespace mxc::testing
