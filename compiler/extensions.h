// What a user adds to the compiler: rule files and plug-ins.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "compiler/observer.h"
#include "compiler/options.h"
#include "plugin/usage.h"

namespace mxc {

class PassSet;
struct Pass;
struct RewriteLog;
struct Source;

// Loads the options' plug-ins, and then their rule files. Returns the built-in passes with theirs.
// Raises an Error if the options disable a pass that is not among them.
std::shared_ptr<const PassSet> load_extensions(const CompileOptions& options);

// The plug-ins whose rules and passes the source meets: the options', and those that it records if
// it is an .mxc that each run specialises. Reading that has shown that they are loaded.
std::vector<std::filesystem::path> plugins_for(const Source& source, const CompileOptions& options);

// Names the rules from files that these passes have, and that never fired.
void warn_of_idle_rules(std::span<const Pass* const> passes, const RewriteLog& log,
                        const Observer& observer);

// Warns of each kernel for a fusion that the options' plug-ins have, and `uses` lacks.
void warn_of_idle_kernels(const CompileOptions& options, const PluginUses& uses,
                          const Observer& observer);

}  // namespace mxc
