#include "frontends/torch/file/reader.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "frontends/torch/file/names.h"
#include "frontends/torch/file/weights.h"

namespace mxc::from_torch {
namespace {

// PyTorch raises the minor version for changes that leave the rest readable.
constexpr std::int64_t kSchemaVersion = 8;
constexpr std::string_view kArchiveVersion = "0";
constexpr std::string_view kHowToExport =
    "torch.export.save(torch.export.export(model, inputs), \"model.pt2\")";

void refuse_other_formats(const Archive& archive) {
  const auto has_folder = [&](std::string_view folder) {
    return std::ranges::any_of(archive.names(),
                               [&](const std::string& name) { return name.starts_with(folder); });
  };
  require(!archive.has("constants.pkl") && !has_folder("code/"),
          "this is a TorchScript file; export the original nn.Module with {}", kHowToExport);
  require(!archive.has("data.pkl"),
          "this is a PyTorch checkpoint from torch.save, which holds no graph; load it into its "
          "nn.Module, and export that with {}",
          kHowToExport);
  require(!has_folder("data/aotinductor/") || has_folder("models/"),
          "this is an AOTInductor package, which holds machine code and no graph; save the "
          "program that it was compiled from, with {}",
          kHowToExport);
  require(!archive.has("serialized_exported_program.json") && !archive.has("data/weights/model.pt"),
          "this archive is from a PyTorch that pickled the weights, and mxc never unpickles; "
          "export the model with PyTorch 2.10 or later");
  require(has_folder("models/"), "this zip archive holds no exported program; write one with {}",
          kHowToExport);
}

// torch.export.save calls its program "model"; package_pt2 takes any names.
std::string program_name(const Archive& archive) {
  constexpr std::string_view kFolder = "models/";
  constexpr std::string_view kExtension = ".json";
  Names programs;
  for (const std::string& name : archive.names()) {
    if (name.starts_with(kFolder) && name.ends_with(kExtension)) {
      programs.push_back(
          name.substr(kFolder.size(), name.size() - kFolder.size() - kExtension.size()));
    }
  }
  require(programs.size() == 1, "the archive holds {} programs; save one with {}", programs.size(),
          kHowToExport);
  return programs.front();
}

void check_archive_version(Archive& archive) {
  const std::string_view version = archive.read("archive_version").text();
  require(version == kArchiveVersion,
          "the archive's layout has version {}, but mxc reads version {}; use a newer mxc",
          quote(version), kArchiveVersion);
  require(!archive.has("byteorder") || archive.read("byteorder").text() == "little",
          "the archive is not little-endian");
}

void check_schema_version(const Json& json) {
  const Json& version = json.at("schema_version");
  const std::int64_t major = integer_of(version.at("major"));
  require(major == kSchemaVersion,
          "the archive has schema version {}.{}, from PyTorch {}, but mxc reads version {}; export "
          "the model with PyTorch 2.10 to 2.15{}",
          major, integer_of(version.at("minor")), quote(json.value("torch_version", "")),
          kSchemaVersion, major > kSchemaVersion ? ", or use a newer mxc" : "");
}

SymbolRanges read_ranges(const Json& json) {
  const auto bound = [](const Json& value, std::int64_t none) {
    return value.is_null() ? none : integer_of(value);
  };
  SymbolRanges ranges;
  for (const auto& [name, range] : json.get_ref<const Json::object_t&>()) {
    ranges.emplace(name, Interval{.low = bound(range.at("min_val"), -Interval::kInfinity),
                                  .high = bound(range.at("max_val"), Interval::kInfinity)});
  }
  return ranges;
}

// Where `names` has none or too few, the graph's own names stand in.
void give_names(SourceArguments& arguments, const Names& names) {
  std::set<std::string> taken;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    std::string name = names.size() == arguments.size() ? names[index] : "";
    if (const auto* reference = arguments[index].as<Reference>(); name.empty()) {
      name = reference != nullptr ? reference->name : std::to_string(index);
    }
    while (!taken.insert(name).second) {
      name += '_';
    }
    arguments[index].name = name;
  }
}

class ProgramReader {
 public:
  ProgramReader(const Json& json, WeightStore& weights)
      : module_(&json.at("graph_module")),
        weights_(&weights),
        program_{.graph = read_graph(module_->at("graph")),
                 .ranges = read_ranges(json.at("range_constraints")),
                 .guards = json.value("guards_code", Names()),
                 .torch_version = json.value("torch_version", "")} {}

  Program read() && {
    const Json* root = nullptr;
    for (const Json& entry : elements_of(module_->at("module_call_graph"))) {
      const auto call = entry.at("fqn").get<std::string>();
      if (const Json& signature = entry.at("signature"); !signature.is_null()) {
        if (call.empty()) {
          root = &signature;
        } else {
          program_.signatures.emplace(call, read_signature(signature));
        }
      }
    }
    read_inputs(root != nullptr ? input_names(*root, named_tuples()) : Names());
    read_outputs(root != nullptr ? output_names(*root, named_tuples()) : Names());
    return std::move(program_);
  }

 private:
  const Json& named_tuples() const { return module_->at("treespec_namedtuple_fields"); }

  const Json::array_t& specifications(const char* key, std::size_t count) const {
    const Json::array_t& list = elements_of(module_->at("signature").at(key));
    if (list.size() != count) {
      fail_damaged("its signature does not match its graph");
    }
    return list;
  }

  CallSignature read_signature(const Json& json) const {
    const auto read_all = [&](const char* key) {
      SourceArguments arguments;
      for (const Json& argument : elements_of(json.at(key))) {
        // A value that nothing reads may have gone from the graph.
        try {
          arguments.push_back(read_argument(argument, module_->at("graph")));
        } catch (const Json::out_of_range&) {
          arguments.push_back({.value = Unsupported{"it is not in the graph"}});
        }
      }
      return arguments;
    };
    CallSignature signature{.inputs = read_all("inputs"), .outputs = read_all("outputs")};
    const Names names = input_names(json, named_tuples());
    for (std::size_t index = 0; index < std::min(names.size(), signature.inputs.size()); ++index) {
      signature.inputs[index].name = names[index];
    }
    return signature;
  }

  void read_weight(const SourceArgument& input, const std::string& path) {
    with_context([&] { return "the weight " + quote(path); },
                 [&] {
                   const Constant value = weights_->load(path);
                   const auto* reference = input.as<Reference>();
                   if (reference == nullptr || !reference->tensor) {
                     fail_damaged("the graph does not take it as a tensor");
                   }
                   program_.weights.emplace(reference->name, Weight{.path = path, .value = value});
                 });
  }

  void read_inputs(const Names& names) {
    const SourceArguments all = std::exchange(program_.graph.inputs, {});
    const Json::array_t& kinds = specifications("input_specs", all.size());
    for (std::size_t index = 0; index < all.size(); ++index) {
      const auto [kind, details] = alternative_of(kinds[index]);
      if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
        read_weight(all[index], details.at(kind + "_name").get<std::string>());
      } else {
        require(kind == "user_input" || kind == "constant_input",
                "an input of the kind {} is not supported", quote(kind));
        program_.graph.inputs.push_back(all[index]);
      }
    }
    give_names(program_.graph.inputs, names);
  }

  void read_outputs(Names names) {
    const SourceArguments all = std::exchange(program_.graph.outputs, {});
    const Json::array_t& kinds = specifications("output_specs", all.size());
    SourceArguments updates;
    for (std::size_t index = 0; index < all.size(); ++index) {
      const auto [kind, details] = alternative_of(kinds[index]);
      if (kind == "user_input_mutation") {
        updates.push_back(all[index]);
        names.push_back(updated_name(input_name(details.at("user_input_name").get<std::string>())));
      } else if (kind == "buffer_mutation" || kind == "parameter_mutation") {
        const std::string key = kind.substr(0, kind.find('_')) + "_name";
        fail("{}", refusal_to_write(details.at(key).get<std::string>()));
      } else {
        require(kind == "user_output", "an output of the kind {} is not supported", quote(kind));
        program_.graph.outputs.push_back(all[index]);
      }
    }
    program_.graph.outputs.insert(program_.graph.outputs.end(), updates.begin(), updates.end());
    give_names(program_.graph.outputs, names);
  }

  std::string input_name(const std::string& name_in_graph) const {
    const auto found =
        std::ranges::find_if(program_.graph.inputs, [&](const SourceArgument& input) {
          return input.as<Reference>() != nullptr && input.as<Reference>()->name == name_in_graph;
        });
    return found == program_.graph.inputs.end() ? name_in_graph : found->name;
  }

  const Json* module_;
  WeightStore* weights_;
  Program program_;
};

}  // namespace

Program read_program(const std::shared_ptr<const MappedFile>& file) {
  Archive archive(file);
  refuse_other_formats(archive);
  check_archive_version(archive);
  const std::string name = program_name(archive);
  try {
    const Json json = parse_json(archive.read(fmt::format("models/{}.json", name)).text());
    check_schema_version(json);
    WeightStore weights(archive, name);
    return ProgramReader(json, weights).read();
  } catch (const Json::exception& error) {
    constexpr std::size_t kLongestReason = 200;
    const std::string_view reason = error.what();
    fail_damaged("bad JSON: " + quote(reason.substr(reason.find(' ') + 1, kLongestReason)));
  }
}

}  // namespace mxc::from_torch
