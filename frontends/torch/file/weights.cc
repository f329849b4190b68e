#include "frontends/torch/file/weights.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace mxc::from_torch {
namespace {

// Weights can show a storage's elements many times over, by strides as `expand` does, or by
// overlapping as tied ones do. This many times counts as stored.
constexpr std::int64_t kFreeViews = 4;

std::int64_t read_size(const Json& json) {
  const std::int64_t size = integer_of(json.at("as_int"));
  if (size < 0) {
    fail_damaged("it has a negative size, stride or offset");
  }
  return size;
}

Extents read_sizes(const Json& json) {
  Extents sizes;
  std::ranges::transform(elements_of(json), std::back_inserter(sizes), read_size);
  return sizes;
}

struct Window {
  DType dtype = DType::kF32;
  Extents shape;
  Extents strides;
  std::int64_t offset = 0;
};

Constant view_storage(const Member& storage, const Window& window) {
  const auto& [dtype, shape, strides, offset] = window;
  const std::int64_t count = element_count(shape);
  if (count == 0) {
    return Tensor(dtype, shape);
  }
  require(storage.size() > 0,
          "it has no data, as when a model is exported on the meta device; load its weights first");
  std::int64_t span = 1;  // From the first element to the last.
  bool is_dense = true;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    is_dense = is_dense && (shape[axis] == 1 || strides[axis] == span);
    span = checked_add(span, checked_multiply(shape[axis] - 1, strides[axis]));
  }
  const std::int64_t width = byte_width(dtype);
  const std::int64_t needed = checked_multiply(checked_add(offset, span), width);
  if (needed > storage.size()) {
    fail_damaged(
        fmt::format("its sizes {} reach beyond its storage of {} bytes", shape, storage.size()));
  }
  if (is_dense) {
    return storage.tensor(dtype, shape, offset * width);
  }
  return Constant::deferred(dtype, shape, [storage, window, span, first = offset * width] {
    const Tensor elements = storage.tensor(window.dtype, {span}, first);
    Tensor dense = elements.strided_copy(window.shape, window.strides);
    elements.release_pages();
    return dense;
  });
}

}  // namespace

WeightStore::WeightStore(Archive& archive, const std::string& model) : archive_(&archive) {
  for (const std::string_view kind : {"weights", "constants"}) {
    const std::string folder = fmt::format("data/{}/", kind);
    const Member& table = archive.read(fmt::format("{}{}_{}_config.json", folder, model, kind));
    tables_.emplace(folder, std::move(parse_json(table.text()).at("config")));
  }
}

// A buffer is among the weights if it is persistent, and otherwise among the constants.
Constant WeightStore::load(const std::string& path) {
  for (const auto& [folder, table] : tables_) {
    if (const auto entry = table.find(path); entry != table.end()) {
      return load(folder, *entry);
    }
  }
  fail_damaged("it is not among the weights");
}

Constant WeightStore::load(const std::string& folder, const Json& entry) {
  require(!entry.at("use_pickle").get<bool>(),
          "it is a tensor subclass, which PyTorch pickles, and mxc never unpickles; make it a "
          "plain tensor before exporting");
  const Json& record = entry.at("tensor_meta");
  const Window window{.dtype = read_tensor_record(record).dtype,
                      .shape = read_sizes(record.at("sizes")),
                      .strides = read_sizes(record.at("strides")),
                      .offset = read_size(record.at("storage_offset"))};
  if (window.shape.size() != window.strides.size()) {
    fail_damaged("it has not one stride for each size");
  }
  const std::string member = folder + entry.at("path_name").get<std::string>();
  const std::string key = fmt::format("{} {} {} {} {}", window.dtype, window.shape, window.strides,
                                      window.offset, member);
  if (!loaded_.contains(key)) {
    const Member& storage = archive_->read(member);
    folded_bytes_.add(storages_.insert(member).second ? -kFreeViews * storage.size() : 0);
    folded_bytes_.add(checked_multiply(element_count(window.shape), byte_width(window.dtype)));
    loaded_.emplace(key, view_storage(storage, window));
  }
  return loaded_.at(key);
}

}  // namespace mxc::from_torch
