#include "compiler/extensions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "compiler/source.h"
#include "ir/ops/control.h"
#include "ir/support/names.h"
#include "passes/pipeline.h"
#include "passes/rules/counted_name.h"
#include "passes/rules/rule_file.h"
#include "plugin/pass_call.h"
#include "plugin/plugin.h"
#include "runtime/file/plugins.h"

namespace mxc {
namespace {

using Plugins = std::vector<const host::Plugin*>;

Plugins load_plugins(const CompileOptions& options) {
  Plugins plugins;
  for (const std::filesystem::path& file : options.plugins) {
    const host::Plugin* plugin = &host::load_plugin(file);
    if (std::ranges::count(plugins, plugin) == 0) {
      plugins.push_back(plugin);
    }
  }
  return plugins;
}

// Only the job's own plug-ins count, whichever others the process has loaded.
const Op& fusion_op_for(std::string_view rule, const Plugins& plugins) {
  const Op* found = nullptr;
  for (const host::Plugin* plugin : plugins) {
    if (const Op* op = plugin->fusion_op(rule)) {
      if (found != nullptr) {
        fail("{} and {} are both kernels for the rule {}", found->name, op->name, quote(rule));
      }
      found = op;
    }
  }
  return found != nullptr ? *found : ops::kFused;
}

void run_plugin_pass(const mxc_pass& pass, Module& module, RewriteLog& log) {
  host::run_pass(pass, module, [&](const Node* node) {
    const bool allowed = node != nullptr ? log.allows(pass.name, *node) : log.allows(pass.name);
    if (allowed) {
      log.count(pass.name);
    }
    return allowed;
  });
}

void add_passes(PassSet& passes, const host::Plugin& plugin, const FusionOps& fusion_ops) {
  for (const mxc_pass& pass : plugin.passes) {
    passes.insert({.name = pass.name,
                   .summary = plain_or_quoted(pass.summary),
                   .run = std::bind_front(run_plugin_pass, pass)},
                  pass.before);
  }
  if (plugin.rules) {
    add_rule_passes(passes, *plugin.rules,
                    {.file_name = plugin.set.name + ".mxrules", .fusion_ops = fusion_ops});
  }
}

}  // namespace

std::shared_ptr<const PassSet> load_extensions(const CompileOptions& options) {
  const auto passes = std::make_shared<PassSet>(builtin_passes());
  const Plugins plugins = load_plugins(options);
  const FusionOps fusion_ops = [plugins](std::string_view rule) -> const Op& {
    return fusion_op_for(rule, plugins);
  };
  for (const host::Plugin* plugin : plugins) {
    with_context([&] { return "the plug-in " + quote(plugin->set.file); },
                 [&] { add_passes(*passes, *plugin, fusion_ops); });
  }
  for (const std::filesystem::path& file : options.rule_files) {
    add_rule_passes(*passes, read_rule_file(file),
                    {.file_name = file.string(), .fusion_ops = fusion_ops});
  }
  for (const std::string& name : options.disabled_passes) {
    with_context([] { return "--disable-pass"; }, [&] { passes->find(name); });
  }
  return passes;
}

std::vector<std::filesystem::path> plugins_for(const Source& source,
                                               const CompileOptions& options) {
  std::vector<std::filesystem::path> files = options.plugins;
  if (source.outline) {
    const std::vector<std::string> recorded = require_plugins(source.manifest);
    files.insert(files.end(), recorded.begin(), recorded.end());
  }
  return files;
}

void warn_of_idle_kernels(const CompileOptions& options, const PluginUses& uses,
                          const Observer& observer) {
  for (const host::Plugin* plugin : load_plugins(options)) {
    for (const ops::AddedOp& added : plugin->set.ops) {
      if (ops::is_fusion(*added.op) &&
          std::ranges::count(uses, added.op->name, &PluginUse::op) == 0) {
        observer.warn(fmt::format(
            "no node uses the kernel {}: no fusion named {} is loaded, or it never fired",
            added.op->name, quote(added.short_name())));
      }
    }
  }
}

void warn_of_idle_rules(std::span<const Pass* const> passes, const RewriteLog& log,
                        const Observer& observer) {
  std::vector<std::string> idle;
  for (const Pass* pass : passes) {
    for (const Rule& rule : pass->added && pass->rules ? pass->rules() : Rules()) {
      if (!log.fired.contains(counted_name(pass->name, rule.name))) {
        idle.push_back(rule.name);
      }
    }
  }
  if (!idle.empty()) {
    observer.warn(fmt::format("the {} {} never fired; `mxc explain` with the same options says why",
                              idle.size() == 1 ? "rule" : "rules", fmt::join(idle, ", ")));
  }
}

}  // namespace mxc
