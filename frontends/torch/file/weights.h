// The parameters, buffers and constant tensors of an archive.
#pragma once

#include <map>
#include <set>
#include <string>

#include "frontends/torch/file/archive.h"
#include "frontends/torch/file/json.h"
#include "ir/support/limits.h"

namespace mxc::from_torch {

class WeightStore {
 public:
  // `model` is the program's name in the archive.
  WeightStore(Archive& archive, const std::string& model);

  // Tensors that are the same part of one storage give the same constant.
  Constant load(const std::string& path);

 private:
  Constant load(const std::string& folder, const Json& entry);

  Archive* archive_;
  std::map<std::string, Json> tables_;  // By folder.
  std::map<std::string, Constant> loaded_;
  std::set<std::string> storages_;  // Those that a weight has shown.
  limits::Tally folded_bytes_{limits::kFoldedBytes};
};

}  // namespace mxc::from_torch
