// Packs each weight once for a model, however many nodes and sessions use it.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "ir/constant.h"

namespace mxc {

class Stream;

// A weight that is packed when it is first needed. Any threads may use it at once.
class LazyWeight {
 public:
  using Pack = std::function<std::shared_ptr<const std::byte>(const Tensor& elements, Stream&)>;

  LazyWeight(Constant weight, Pack pack) : weight_(std::move(weight)), pack_(std::move(pack)) {}

  const Constant& constant() const { return weight_; }

  // The first caller packs, on its stream, and the others wait for it. The elements leave resident
  // memory afterwards. If packing raises an Error, the next caller tries again.
  const std::byte* packed(Stream& stream);

  // True once at most, and only before the weight is packed. That caller may do without `packed`.
  bool claim_first_use();

 private:
  Constant weight_;
  Pack pack_;
  std::atomic<bool> used_ = false;
  std::atomic<const std::byte*> address_ = nullptr;  // Of packed_, once it is complete.
  std::mutex packing_;
  std::shared_ptr<const std::byte> packed_;
};

// It lives while a model is lowered; the kernels then own what it gave them. Two requests for one
// weight in one `format` get the same answer.
class WeightCache {
 public:
  using Packed = std::shared_ptr<const std::byte>;

  // Packs at once. The elements leave resident memory afterwards.
  Packed get(const Constant& weight, const std::string& format,
             const std::function<Packed(const Tensor&)>& pack);

  // A form that is `on_demand` is one of several, of which a kernel may never ask for some.
  std::shared_ptr<LazyWeight> get_lazily(const Constant& weight, const std::string& format,
                                         LazyWeight::Pack pack, bool on_demand);
  // Those that are not on demand.
  const std::vector<std::shared_ptr<LazyWeight>>& lazy_weights() const { return lazy_weights_; }

 private:
  using Key = std::pair<const void*, std::string>;

  std::map<Key, Packed> packed_;
  std::map<Key, std::shared_ptr<LazyWeight>> lazy_;
  std::vector<std::shared_ptr<LazyWeight>> lazy_weights_;
};

}  // namespace mxc
