#include "runtime/file/plugins.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace mxc {
namespace {

constexpr std::string_view kPrefix = "plugin.";
constexpr std::string_view kVersionSuffix = ".version";

std::string key_of(std::string_view plugin, std::string_view field) {
  return fmt::format("{}{}.{}", kPrefix, plugin, field);
}

std::string_view entry_of(const Manifest& manifest, const std::string& key) {
  const auto entry = manifest.find(key);
  return entry != manifest.end() ? entry->second : std::string_view();
}

std::vector<std::string_view> split(std::string_view list) {
  std::vector<std::string_view> names;
  while (!list.empty()) {
    const std::string_view name = names.emplace_back(list.substr(0, list.find(',')));
    list.remove_prefix(std::min(name.size() + 1, list.size()));
  }
  return names;
}

std::vector<std::string_view> plugin_names(const Manifest& manifest) {
  std::vector<std::string_view> names;
  for (const auto& [key, value] : manifest) {
    std::string_view name = key;
    name.remove_prefix(std::min(kPrefix.size(), name.size()));
    if (key.starts_with(kPrefix) && name.ends_with(kVersionSuffix)) {
      names.push_back(name.substr(0, name.size() - kVersionSuffix.size()));
    }
  }
  return names;
}

std::string describe_need(const Manifest& manifest, std::string_view name) {
  return fmt::format("version {} of the plug-in {}",
                     quote(entry_of(manifest, key_of(name, "version"))), quote(name));
}

void require_match(const Manifest& manifest, const ops::OpSet& set) {
  const auto field = [&](std::string_view name) {
    return entry_of(manifest, key_of(set.name, name));
  };
  const std::string mismatch =
      fmt::format("it needs {}, but {}", describe_need(manifest, set.name), quote(set.file));
  require(set.version == field("version"),
          "{} is version {}; load the other, or compile the model again", mismatch,
          quote(set.version));
  for (const std::string_view op : split(field("ops"))) {
    require(set.find(op) != nullptr, "{} has no op or kernel {}", mismatch, quote(op));
  }
  const std::string_view target = entry_of(manifest, "target");
  for (const std::string_view op : split(field("kernels"))) {
    const ops::AddedOp* added = set.find(op);
    require(added != nullptr && added->has_kernel_for(target),
            "{} has no kernel {} for the target {}", mismatch, quote(op), quote(target));
  }
}

template <typename Predicate>
void record(const ops::OpSet& set, const Predicate& is_used, Manifest& manifest) {
  const auto append = [&](std::string_view field, std::string_view name) {
    std::string& list = manifest[key_of(set.name, field)];
    list += fmt::format("{}{}", list.empty() ? "" : ",", name);
  };
  manifest[key_of(set.name, "version")] = set.version;
  manifest.erase(key_of(set.name, "ops"));
  manifest.erase(key_of(set.name, "kernels"));
  for (const ops::AddedOp& added : set.ops) {
    if (is_used(added.op)) {
      append("ops", added.short_name());
      if (added.has_kernel_for(entry_of(manifest, "target"))) {
        append("kernels", added.short_name());
      }
    }
  }
}

}  // namespace

Manifest with_plugins(Manifest manifest, const Graph& graph) {
  std::set<const Op*> used;
  std::set<const ops::OpSet*> sets;
  walk(graph, [&](const Node& node) {
    if (const ops::OpSet* set = ops::op_set_of(node.op())) {
      used.insert(&node.op());
      sets.insert(set);
    }
  });
  for (const ops::OpSet* set : sets) {
    record(*set, [&](const Op* op) { return used.contains(op); }, manifest);
  }
  return manifest;
}

void record_whole_plugin(const ops::OpSet& set, Manifest& manifest) {
  record(set, [](const Op*) { return true; }, manifest);
}

std::vector<std::string> require_plugins(const Manifest& manifest) {
  std::vector<std::string> files;
  std::vector<std::string> missing;
  for (const std::string_view name : plugin_names(manifest)) {
    if (const ops::OpSet* set = ops::find_op_set(name)) {
      require_match(manifest, *set);
      files.push_back(set->file);
    } else {
      const std::string_view op_names = entry_of(manifest, key_of(name, "ops"));
      missing.push_back(describe_need(manifest, name) +
                        (op_names.empty() ? "" : ", for " + quote(op_names)));
    }
  }
  require(missing.empty(),
          "it needs {}, and never loads a plug-in by itself; use --plugin, Python's `plugins=` or "
          "mxc_load_plugin",
          fmt::format("{}", fmt::join(missing, ", and ")));
  return files;
}

}  // namespace mxc
