// Plug-ins in C++17: kernels, ops and passes. What plugin.h says of threads and names holds here.
//
//   MXC_PLUGIN("mine", "1.0", plugin) {
//     plugin.kernel("my-fusion", [](const mxc::plugin::Launch& launch) { ... });
//   }
//
//   g++ -std=c++17 -O2 -fPIC -shared -I PREFIX/include mine.cc -o libmine.so
#ifndef MXC_PLUGIN_HPP
#define MXC_PLUGIN_HPP

#include <any>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mxc/plugin/calls.hpp>
#include <string>
#include <utility>
#include <vector>

// NOLINTBEGIN(modernize-use-designated-initializers): this is C++17.
namespace mxc::plugin {
namespace detail {

// Keeps what the structs of plugin.h point to. It never moves.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() = default;

 protected:
  using Function = std::function<void(Call)>;

  const char* keep(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }
  mxc_function keep_function(Function function) {
    const auto run = [](const mxc_host* host, mxc_call* handle, void* data) noexcept {
      const Call call{host, handle};
      call.catching([&] { (*static_cast<const Function*>(data))(call); });
    };
    return {run, &functions_.emplace_back(std::move(function))};
  }
  static Node subject(Call call) { return {call, call.ask(&mxc_host::subject)}; }

 private:
  std::deque<std::string> texts_;
  std::deque<Function> functions_;
};

}  // namespace detail

class Kernel : detail::Storage {
 public:
  using Run = std::function<void(const Launch&)>;

  Kernel(std::string op, mxc_target target, Run run) {
    kernel_.size = sizeof kernel_;
    kernel_.op = keep(std::move(op));
    kernel_.target = target;
    kernel_.run = keep_function([run = std::move(run)](detail::Call call) { run(Launch(call)); });
  }

  // Declines each node of which `holds` is false. `need` completes "it needs ...". Such a node runs
  // as its op's body, decomposition or evaluator, and reports say why.
  Kernel& needs(const std::string& need, std::function<bool(const Node&)> holds) {
    needs_.emplace_back("it needs " + need, std::move(holds));
    kernel_.accept = keep_function([this](detail::Call call) {
      for (const auto& [reason, test] : needs_) {
        if (!test(subject(call))) {
          call.ask(&mxc_host::decline, reason.c_str());
          return;
        }
      }
    });
    return *this;
  }

  // Makes the `Launch::state` of a node, such as its packed weights, once for a model.
  Kernel& setup(std::function<std::any(const Node&)> make) {
    kernel_.setup = keep_function([make = std::move(make)](detail::Call call) {
      const auto release = [](void* state) noexcept { delete static_cast<std::any*>(state); };
      call.host->keep(call.handle, new std::any(make(subject(call))), release);
    });
    return *this;
  }

  // The bytes of `Launch::scratch`, for each shape. The tensors have no data yet.
  Kernel& scratch(std::function<std::int64_t(const Launch&)> bytes) {
    kernel_.prepare = keep_function([bytes = std::move(bytes)](detail::Call call) {
      call.ask(&mxc_host::reserve_scratch, bytes(Launch(call)));
    });
    return *this;
  }

  // See MXC_KERNEL_CAPTURABLE.
  Kernel& capturable() {
    kernel_.flags |= MXC_KERNEL_CAPTURABLE;
    return *this;
  }

  const mxc_kernel* get() const { return &kernel_; }

 private:
  mxc_kernel kernel_{};
  std::vector<std::pair<std::string, std::function<bool(const Node&)>>> needs_;
};

// It needs a type rule, and either a decomposition or an evaluator.
class Op : detail::Storage {
 public:
  Op(std::string name, int required_operands, int optional_operands) {
    op_.size = sizeof op_;
    op_.name = keep(std::move(name));
    op_.required_operands = required_operands;
    op_.optional_operands = optional_operands;
  }

  Op& attribute(std::string name, mxc_attribute_kind kind) {
    return add({keep(std::move(name)), kind, 0});
  }
  // It is false, 0 or [] where it is left out.
  Op& optional_attribute(std::string name, mxc_attribute_kind kind) {
    return add({keep(std::move(name)), kind, 1});
  }
  // ONNX nodes of this domain and type are the op. By default, the plug-in's name and the op's.
  Op& onnx(const std::string& domain, const std::string& type) {
    op_.onnx_name = keep(domain + "." + type);
    return *this;
  }

  Op& type_rule(std::function<void(const TypeRule&)> rule) {
    op_.type_rule =
        keep_function([rule = std::move(rule)](detail::Call call) { rule(TypeRule(call)); });
    return *this;
  }
  // `build` gives the node's results.
  Op& decompose(std::function<std::vector<Value>(const Builder&, const Node&)> build) {
    op_.decompose = keep_function([build = std::move(build)](detail::Call call) {
      const Node node = subject(call);
      const std::vector<Value> results = build(Builder(node), node);
      for (std::size_t i = 0; i < results.size(); ++i) {
        call.ask(&mxc_host::replace, node.result(i).get(), results[i].get());
      }
    });
    return *this;
  }
  // It gets and gives floats as double, u64 as it is, and all else as int64_t.
  Op& evaluate(Kernel::Run run) {
    op_.evaluate = keep_function([run = std::move(run)](detail::Call call) { run(Launch(call)); });
    return *this;
  }

  const mxc_op* get() const { return &op_; }

 private:
  Op& add(const mxc_attribute_spec& attribute) {
    attributes_.push_back(attribute);
    op_.attributes = attributes_.data();
    op_.attribute_count = attributes_.size();
    return *this;
  }

  mxc_op op_{};
  std::vector<mxc_attribute_spec> attributes_;
};

class Plugin : detail::Storage {
 public:
  // For MXC_PLUGIN.
  Plugin(const char* name, const char* version, void (*define)(Plugin&)) {
    plugin_.size = sizeof plugin_;
    plugin_.abi = MXC_PLUGIN_ABI;
    plugin_.name = keep(name);
    plugin_.version = keep(version);
    try {
      define(*this);
    } catch (const std::exception& error) {
      plugin_.failure = keep(error.what());
    } catch (...) {
      plugin_.failure = "it threw an exception that is no std::exception";
    }
    plugin_.ops = op_list_.data();
    plugin_.op_count = op_list_.size();
    plugin_.kernels = kernel_list_.data();
    plugin_.kernel_count = kernel_list_.size();
    plugin_.passes = pass_list_.data();
    plugin_.pass_count = pass_list_.size();
  }

  // `name` is that of one of the plug-in's ops, or else of a fusion's rule. The operands of a
  // fusion are its rule's parameters, in their order.
  Kernel& kernel(std::string name, Kernel::Run run) {
    return add_kernel(std::move(name), MXC_TARGET_CPU, std::move(run));
  }
  Kernel& cuda_kernel(std::string name, Kernel::Run run) {
    return add_kernel(std::move(name), MXC_TARGET_CUDA, std::move(run));
  }

  // The IR calls it PLUGIN.NAME.
  Op& op(std::string name, int required_operands, int optional_operands = 0) {
    Op& op = ops_.emplace_back(std::move(name), required_operands, optional_operands);
    op_list_.push_back(op.get());
    return op;
  }

  // It runs at every level, just before the place of the pass `before`.
  void pass(std::string name, std::string summary, std::string before,
            std::function<void(const Graph&)> run) {
    mxc_pass& pass = passes_.emplace_back();
    pass.size = sizeof pass;
    pass.name = keep(std::move(name));
    pass.summary = keep(std::move(summary));
    pass.before = keep(std::move(before));
    pass.run = keep_function([run = std::move(run)](detail::Call call) { run(Graph(call)); });
    pass_list_.push_back(&pass);
  }

  // The text of a rule file, which then needs no --rules. A plug-in has one.
  void rules(std::string text) {
    require(plugin_.rules == nullptr, "it gives rules twice");
    plugin_.rules = keep(std::move(text));
  }

  const mxc_plugin* get() const { return &plugin_; }

 private:
  Kernel& add_kernel(std::string name, mxc_target target, Kernel::Run run) {
    Kernel& kernel = kernels_.emplace_back(std::move(name), target, std::move(run));
    kernel_list_.push_back(kernel.get());
    return kernel;
  }

  mxc_plugin plugin_{};
  std::deque<Op> ops_;
  std::deque<Kernel> kernels_;
  std::deque<mxc_pass> passes_;
  std::vector<const mxc_op*> op_list_;
  std::vector<const mxc_kernel*> kernel_list_;
  std::vector<const mxc_pass*> pass_list_;
};

}  // namespace mxc::plugin
// NOLINTEND(modernize-use-designated-initializers)

// Defines the library's entry point. The block that follows fills the `mxc::plugin::Plugin` called
// `variable`. That is never destroyed, since kernels may be running while the process exits.
// NOLINTBEGIN(bugprone-macro-parentheses): `variable` is being declared.
#define MXC_PLUGIN(name, version, variable)                                                       \
  namespace {                                                                                     \
  struct MxcDefinition {                                                                          \
    static void fill(::mxc::plugin::Plugin& variable);                                            \
  };                                                                                              \
  }                                                                                               \
  extern "C" const mxc_plugin* mxc_plugin_entry(int64_t /*host_abi*/) {                           \
    static const auto* const own = new ::mxc::plugin::Plugin(name, version, MxcDefinition::fill); \
    return own->get();                                                                            \
  }                                                                                               \
  void MxcDefinition::fill(::mxc::plugin::Plugin& variable)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // MXC_PLUGIN_HPP
