#include "runtime/weight_cache.h"

#include "runtime/fork_guard.h"

namespace mxc {

const std::byte* LazyWeight::packed(Stream& stream) {
  if (const std::byte* address = address_.load(std::memory_order_acquire)) {
    return address;
  }
  used_ = true;
  const ForkGuard guard;
  const std::scoped_lock lock(packing_);
  if (!packed_) {
    const Tensor elements = weight_.load();
    packed_ = pack_(elements, stream);
    elements.release_pages();
    address_.store(packed_.get(), std::memory_order_release);
  }
  return packed_.get();
}

// It reads first, so that warm sessions do not take the cache line from each other.
bool LazyWeight::claim_first_use() { return !used_ && !used_.exchange(true); }

WeightCache::Packed WeightCache::get(const Constant& weight, const std::string& format,
                                     const std::function<Packed(const Tensor&)>& pack) {
  Packed& packed = packed_[{weight.identity(), format}];
  if (!packed) {
    const Tensor elements = weight.load();
    packed = pack(elements);
    elements.release_pages();
  }
  return packed;
}

std::shared_ptr<LazyWeight> WeightCache::get_lazily(const Constant& weight,
                                                    const std::string& format,
                                                    LazyWeight::Pack pack, bool on_demand) {
  std::shared_ptr<LazyWeight>& lazy = lazy_[{weight.identity(), format}];
  if (!lazy) {
    lazy = std::make_shared<LazyWeight>(weight, std::move(pack));
  }
  if (!on_demand) {
    lazy_weights_.push_back(lazy);
  }
  return lazy;
}

}  // namespace mxc
