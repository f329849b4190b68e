// Reads the structs in which a plug-in describes itself.
#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "ir/ops/control.h"
#include "ir/support/names.h"
#include "plugin/op_calls.h"
#include "plugin/plugin.h"

namespace mxc::host {
namespace {

// Beyond these, a field has surely not been set.
constexpr std::size_t kMostStructBytes = 1024;
constexpr std::size_t kMostEntries = 4096;

// Fields that the plug-in's struct lacks are 0. Fields that ours lacks must be 0.
template <typename Struct>
Struct read_struct(const Struct* given, std::string_view what) {
  static_assert(std::has_unique_object_representations_v<Struct>,
                "a later field would be read from the padding of an earlier header");
  require(given != nullptr, "its {} is NULL", what);
  const std::size_t size = given->size;
  require(size >= sizeof size && size <= kMostStructBytes && size % alignof(Struct) == 0,
          "the `size` of its {} is {}; set it to their sizeof", what, size);
  const std::span bytes(reinterpret_cast<const std::byte*>(given), size);
  const std::size_t known = std::min(size, sizeof(Struct));
  require(std::ranges::all_of(bytes.subspan(known), [](std::byte b) { return b == std::byte{}; }),
          "its {} sets a field that this mxc does not have; use a newer mxc", what);
  Struct copy{};
  std::memcpy(&copy, given, known);
  return copy;
}

template <typename T>
std::span<const T> read_list(const T* items, std::size_t count, std::string_view what) {
  require(count <= kMostEntries, "it has {} {}; the limit is {}", count, what, kMostEntries);
  require(items != nullptr || count == 0, "its {} are NULL", what);
  return {items, count};
}

// Words, with a hyphen between each two if that is allowed.
std::string_view read_name(const char* text, std::string_view what, bool hyphens = false) {
  const std::string_view name = text_of(text);
  const auto fits = [&](char c) { return continues_word(c) || (hyphens && c == '-'); };
  require(!name.empty() && starts_word(name.front()) && continues_word(name.back()) &&
              std::ranges::all_of(name, fits) && name.find("--") == std::string_view::npos,
          "{} is {}, but must start with a letter, and have only letters, digits{}", what,
          quote(name), hyphens ? R"(, "_" and single "-")" : " and \"_\"");
  return name;
}

std::string_view read_version(const char* text) {
  const std::string_view version = text_of(text);
  const auto fits = [](char c) { return continues_word(c) || c == '.' || c == '+' || c == '-'; };
  require(!version.empty() && std::ranges::all_of(version, fits),
          "its version is {}, but must be made of letters, digits and \".+-_\"", quote(version));
  return version;
}

template <typename T>
Attribute zero() {
  return T{};
}

AttributeInfo read_key(const mxc_attribute_spec& spec) {
  const std::string_view name = read_name(spec.name, "an attribute's name");
  switch (spec.kind) {
    case MXC_ATTRIBUTE_BOOL:
      return {.name = name, .zero = zero<bool>};
    case MXC_ATTRIBUTE_INTEGER:
      return {.name = name, .zero = zero<std::int64_t>};
    case MXC_ATTRIBUTE_REAL:
      return {.name = name, .zero = zero<double>};
    case MXC_ATTRIBUTE_INTEGERS:
      return {.name = name, .zero = zero<std::vector<std::int64_t>>};
    case MXC_ATTRIBUTE_REALS:
      return {.name = name, .zero = zero<std::vector<double>>};
    default:
      fail("the kind of the attribute {} is {}, which is no mxc_attribute_kind", name, spec.kind);
  }
}

void define(PluginOp& op, const mxc_op& definition) {
  op.definition = definition;
  require(definition.required_operands >= 0 && definition.optional_operands >= 0,
          "it has a negative number of operands");
  op.arity.required = definition.required_operands;
  op.arity.most = op.arity.required + definition.optional_operands;
  for (const mxc_attribute_spec& spec :
       read_list(definition.attributes, definition.attribute_count, "attributes")) {
    const AttributeInfo key = read_key(spec);
    require(std::ranges::count(op.keys, key.name, &AttributeInfo::name) == 0,
            "it has two attributes named {}", key.name);
    op.specs.push_back({.key = &op.keys.emplace_back(key), .optional = spec.optional != 0});
  }
  op.attributes = op.specs;

  const bool is_composite = definition.decompose.run != nullptr;
  require(definition.type_rule.run != nullptr, "it has no type rule");
  require(is_composite != (definition.evaluate.run != nullptr),
          "it needs either a decomposition or an evaluator, to say what it means");
  op.infer = infer_by_plugin;
  op.decompose = is_composite ? decompose_by_plugin : nullptr;
  op.evaluate = is_composite ? nullptr : evaluate_by_plugin;
}

class Reader {
 public:
  explicit Reader(Plugin& plugin) : plugin_(&plugin) {}

  void add_op(const mxc_op& definition) {
    const std::string_view name = read_name(definition.name, "an op's name", true);
    require(find(name) == nullptr, "it has two ops named {}", quote(name));
    PluginOp& op = append(name, {});
    with_context([&] { return "the op " + quote(name); }, [&] { define(op, definition); });
    plugin_->set.ops.back().onnx_name =
        definition.onnx_name != nullptr ? definition.onnx_name : op.full_name;
  }

  void add_kernel(const mxc_kernel& kernel) {
    const std::string_view name = read_name(kernel.op, "the name of a kernel's op or rule", true);
    require(kernel.target == MXC_TARGET_CPU || kernel.target == MXC_TARGET_CUDA,
            "the target of its kernel for {} is {}, which is neither the CPU nor CUDA", quote(name),
            kernel.target);
    require(kernel.run.run != nullptr, "its kernel for {} has no `run`", quote(name));
    require((kernel.flags & ~std::uint32_t{MXC_KERNEL_CAPTURABLE}) == 0,
            "its kernel for {} has a flag that this mxc does not know", quote(name));
    PluginOp* found = find(name);
    PluginOp& op = found != nullptr ? *found : append(name, ops::kFused);
    const std::string_view target = kernel.target == MXC_TARGET_CPU ? kCpu : kCuda;
    require(op.kernels.emplace(target, kernel).second, "it has two {} kernels for {}", target,
            quote(name));
    plugin_->set.ops[op.number].targets.push_back(target);
  }

  void add_pass(mxc_pass pass) {
    const std::string_view name = read_name(pass.name, "a pass's name", true);
    require(pass.run.run != nullptr, "its pass {} has no `run`", quote(name));
    require(pass.before != nullptr, "its pass {} does not say before which it runs", quote(name));
    pass.summary = pass.summary != nullptr ? pass.summary : "";
    plugin_->passes.push_back(pass);
  }

 private:
  PluginOp* find(std::string_view name) const {
    const ops::AddedOp* added = plugin_->set.find(name);
    return added != nullptr ? &plugin_->ops[added - plugin_->set.ops.data()] : nullptr;
  }

  PluginOp& append(std::string_view name, const Op& like) {
    PluginOp& op = plugin_->ops.emplace_back();
    static_cast<Op&>(op) = like;
    op.plugin = plugin_;
    op.number = plugin_->set.ops.size();
    op.full_name = fmt::format("{}.{}", plugin_->set.name, name);
    op.name = op.full_name;
    plugin_->set.ops.push_back({.op = &op});
    return op;
  }

  Plugin* plugin_;
};

}  // namespace

const Op* Plugin::fusion_op(std::string_view rule) const {
  const ops::AddedOp* added = set.find(rule);
  return added != nullptr && ops::is_fusion(*added->op) ? added->op : nullptr;
}

std::unique_ptr<const Plugin> read_plugin(const mxc_plugin* given, std::string file) {
  // The version comes first, since it explains any field that is unknown.
  if (given != nullptr && given->size >= offsetof(mxc_plugin, name)) {
    require(given->abi <= MXC_PLUGIN_ABI,
            "it needs version {} of the plug-in interface, and this mxc has version {}; use a "
            "newer mxc, or build it with this one's headers",
            given->abi, MXC_PLUGIN_ABI);
  }
  const mxc_plugin description = read_struct(given, "mxc_plugin");
  require(description.abi >= 1, "its `abi` is {}; set it to MXC_PLUGIN_ABI", description.abi);
  require(description.failure == nullptr, "it fails: {}", quote(text_of(description.failure)));

  auto plugin = std::make_unique<Plugin>();
  plugin->set = {.name = std::string(read_name(description.name, "its name")),
                 .version = std::string(read_version(description.version)),
                 .file = std::move(file)};
  if (description.rules != nullptr) {
    plugin->rules = description.rules;
  }
  Reader reader(*plugin);
  for (const mxc_op* op : read_list(description.ops, description.op_count, "ops")) {
    reader.add_op(read_struct(op, "mxc_op"));
  }
  for (const mxc_kernel* kernel :
       read_list(description.kernels, description.kernel_count, "kernels")) {
    reader.add_kernel(read_struct(kernel, "mxc_kernel"));
  }
  for (const mxc_pass* pass : read_list(description.passes, description.pass_count, "passes")) {
    reader.add_pass(read_struct(pass, "mxc_pass"));
  }
  return plugin;
}

}  // namespace mxc::host
