// Models whose graphs depend on the values of small inputs, such as an axis or a scale. Such a
// source is only an outline until it is specialised for the inputs of a run.
#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <span>
#include <utility>

#include "compiler/engine.h"
#include "compiler/source.h"
#include "frontends/onnx/import.h"

namespace mxc {

// The manifest's entry for the passes that were left out, with commas between them.
inline constexpr const char* kDisabledPassesKey = "disabled-passes";

// The source as it is for these inputs, which fit its outline. Its module is right only for them.
Source specialize(const Source& source, std::span<const Tensor> inputs, const Observer& observer);
// That, and the inputs whose values it depends on.
std::pair<Source, InputValues> make_specialized(const Source& source,
                                                std::span<const Tensor> inputs,
                                                const Observer& observer);

// What has been made of one outline, for the sets of values that were used last.
template <typename Made>
class Specializations {
 public:
  // Null if there is none for these inputs.
  const Made* find(std::span<const Tensor> inputs) {
    const auto is_given = [&](const auto& fixed) {
      return fixed.first < inputs.size() && identical(inputs[fixed.first], fixed.second);
    };
    const auto found = std::ranges::find_if(
        entries_, [&](const auto& entry) { return std::ranges::all_of(entry.first, is_given); });
    if (found == entries_.end()) {
      return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, found);
    return &found->second;
  }

  const Made& add(InputValues fixed, Made made) {
    entries_.emplace_front(std::move(fixed), std::move(made));
    entries_.resize(std::min(entries_.size(), kCapacity));
    return entries_.front().second;
  }

 private:
  static constexpr std::size_t kCapacity = 8;

  std::list<std::pair<InputValues, Made>> entries_;  // The one used last comes first.
};

// `source` itself, unless it is an outline: that is specialised for the inputs in the .npz, and
// raises an Error if the path is empty.
Source specialize_if_needed(Source source, const std::filesystem::path& inputs,
                            const Observer& observer);

// Takes any inputs that fit the outline, and keeps the models for the last few sets of values. The
// arguments must outlive it.
Engine make_specializing_engine(const Source& source, const CompileOptions& options,
                                const EngineOptions& engine, const Observer& observer);

// What an .mxc holds for an outline: that and the ONNX model. Adds its entries to the manifest.
Module pack_outline(const Source& source, Manifest& manifest);
// Takes the ONNX model out of a source that has been read from such a `file`.
void unpack_outline(Source& source, const std::shared_ptr<const MappedFile>& file);

}  // namespace mxc
