// The functions that a plug-in calls. Each turns an exception into the failure of its call.
#include <span>
#include <type_traits>

#include "ir/support/names.h"
#include "plugin/kernel_call.h"
#include "plugin/op_calls.h"
#include "plugin/pass_call.h"

namespace mxc::host {
namespace {

template <typename Kind>
Kind& as(Call& call, std::string_view function) {
  auto* kind = dynamic_cast<Kind*>(&call);
  require(kind != nullptr, "it calls `{}` where that has no meaning", function);
  return *kind;
}

// If the action fails, it gives zero.
template <typename Action>
auto unlocked(mxc_call* handle, const Action& action) noexcept {
  using Answer = std::invoke_result_t<Action, Call&>;
  auto* call = static_cast<Call*>(handle);
  if (call != nullptr) {
    try {
      return action(*call);
    } catch (...) {
      call->record(std::current_exception());
    }
  }
  return Answer();
}

template <typename Action>
auto guarded(mxc_call* handle, const Action& action) noexcept {
  return unlocked(handle, [&](Call& call) {
    const std::scoped_lock lock(call.mutex());
    return action(call);
  });
}

template <typename T>
T& required(T* argument, std::string_view name) {
  require(argument != nullptr, "it gives NULL for `{}`", name);
  return *argument;
}

const mxc_node* give(std::span<const mxc_node> nodes, std::size_t* count) {
  required(count, "count") = nodes.size();
  return nodes.data();
}

void add_reading(mxc_host& table) {
  table.fail = [](mxc_call* handle, const char* message) {
    guarded(handle, [&](Call&) { fail("{}", plain_or_quoted(text_of(message))); });
  };
  table.has_failed = [](mxc_call* handle) -> std::int32_t {
    return handle == nullptr || static_cast<Call*>(handle)->has_failed() ? 1 : 0;
  };
  table.node = [](mxc_call* handle, mxc_node node) {
    return guarded(handle, [&](Call& call) { return &call.node_info(node); });
  };
  table.value = [](mxc_call* handle, mxc_value value) {
    return guarded(handle, [&](Call& call) { return &call.value_info(value); });
  };
  table.attribute = [](mxc_call* handle, mxc_node node, const char* name) {
    return guarded(handle, [&](Call& call) { return &call.attribute(node, text_of(name)); });
  };
  table.constant = [](mxc_call* handle, mxc_value value) {
    return guarded(handle, [&](Call& call) { return call.constant(value); });
  };
  table.proves = [](mxc_call* handle, const char* condition) {
    return guarded(handle, [&](Call& call) -> std::int32_t {
      return proved(call.parse_condition(text_of(condition))) ? 1 : 0;
    });
  };
  table.subject = [](mxc_call* handle) {
    return guarded(handle, [&](Call& call) { return call.handle_of(&call.subject()); });
  };
}

void add_type_rules(mxc_host& table) {
  table.need = [](mxc_call* handle, const char* condition, const char* reason) {
    guarded(handle, [&](Call& call) {
      as<TypeRuleCall>(call, "need").need(text_of(condition), text_of(reason));
    });
  };
  table.add_result = [](mxc_call* handle, mxc_dtype dtype, const char* shape) {
    guarded(handle, [&](Call& call) {
      as<TypeRuleCall>(call, "add_result").add_result(dtype, text_of(shape));
    });
  };
}

void add_building(mxc_host& table) {
  table.create = [](mxc_call* handle, mxc_node before, const char* op, const mxc_value* operands,
                    std::size_t count, const char* attributes) {
    return guarded(handle, [&](Call& call) {
      require(operands != nullptr || count == 0, "it gives NULL for `operands`");
      return call.handle_of(
          &as<BuildingCall>(call, "create")
               .create(call.node(before), text_of(op), {operands, count}, text_of(attributes)));
    });
  };
  table.create_constant = [](mxc_call* handle, mxc_node before, const mxc_tensor* tensor,
                             mxc_dtype dtype) {
    return guarded(handle, [&](Call& call) {
      return call.handle_of(
          as<BuildingCall>(call, "create_constant")
              .create_constant(call.node(before), required(tensor, "tensor"), dtype));
    });
  };
  table.replace = [](mxc_call* handle, mxc_value value, mxc_value with) {
    guarded(handle, [&](Call& call) {
      as<BuildingCall>(call, "replace").replace(call.value(value), call.value(with));
    });
  };
}

void add_passes(mxc_host& table) {
  table.nodes = [](mxc_call* handle, std::size_t* count) {
    return guarded(handle,
                   [&](Call& call) { return give(as<PassCall>(call, "nodes").nodes(), count); });
  };
  table.producer = [](mxc_call* handle, mxc_value value) {
    return guarded(handle, [&](Call& call) {
      return as<PassCall>(call, "producer").handle_of(call.value(value)->producer());
    });
  };
  table.users = [](mxc_call* handle, mxc_value value, std::size_t* count) {
    return guarded(handle, [&](Call& call) {
      return give(as<PassCall>(call, "users").users(*call.value(value)), count);
    });
  };
}

void add_kernels(mxc_host& table) {
  table.decline = [](mxc_call* handle, const char* reason) {
    guarded(handle, [&](Call& call) { as<KernelCall>(call, "decline").decline(text_of(reason)); });
  };
  table.keep = [](mxc_call* handle, void* state, void (*release)(void*)) {
    guarded(handle, [&](Call& call) { as<KernelCall>(call, "keep").keep(state, release); });
  };
  table.reserve_scratch = [](mxc_call* handle, std::int64_t bytes) {
    guarded(handle,
            [&](Call& call) { as<KernelCall>(call, "reserve_scratch").reserve_scratch(bytes); });
  };
  table.launch = [](mxc_call* handle) {
    return unlocked(handle, [&](Call& call) { return &as<KernelCall>(call, "launch").launch(); });
  };
  table.parallel_for = [](mxc_call* handle, std::int64_t count, std::int64_t cost,
                          mxc_loop_body body, void* context) {
    unlocked(handle, [&](Call& call) {
      as<KernelCall>(call, "parallel_for").parallel_for(count, cost, body, context);
    });
  };
}

mxc_host make_table() {
  mxc_host table{.size = sizeof table};
  for (const auto add : {add_reading, add_type_rules, add_building, add_passes, add_kernels}) {
    add(table);
  }
  return table;
}

}  // namespace

const mxc_host& host_table() {
  static const mxc_host table = make_table();
  return table;
}

}  // namespace mxc::host
