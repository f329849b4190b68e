#include "compiler/page/memory.h"

#include <algorithm>
#include <set>

#include "ir/ops/dynamic.h"
#include "runtime/schedule.h"
#include "runtime/session.h"

namespace mxc::page {
namespace {

// Whether the sizes that each stage starts from are known.
std::vector<bool> known_stages(const Plan& plan, const Bindings& sizes) {
  std::vector<bool> known(plan.stages.size(), true);
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    if (const auto* bind = std::get_if<Bind>(&plan.steps[index])) {
      known[bind->stage] = known[plan.stage_of_step[index]] &&
                           std::ranges::all_of(bind->node->get(attr::kSymbols), [&](const Dim& it) {
                             return sizes.contains(it.symbol()->name);
                           });
    }
  }
  return known;
}

MemoryMap::Arena map_arena(const Plan& plan, std::size_t stage, const Schedule& schedule,
                           const std::vector<const Node*>& writers,
                           const std::vector<MemoryMap::Step>& steps) {
  MemoryMap::Arena arena{.bytes = schedule.memory.bytes};
  std::set<std::size_t> seen;
  const auto add = [&](std::span<const View> views) {
    for (const View& view : views) {
      const Buffer& buffer = plan.buffers[view.buffer];
      if (buffer.stage == stage && !buffer.port && seen.insert(view.buffer).second) {
        const Extents shape = evaluate(buffer.type.shape, schedule.bindings);
        arena.blocks.push_back(
            {.offset = schedule.buffer_offset(view.buffer),
             .bytes = element_count(shape) * byte_width(buffer.type.dtype),
             .lifetime = buffer.lifetime,
             .type = format_as(TensorType{.dtype = buffer.type.dtype, .shape = to_shape(shape)}),
             .node = writers[view.buffer]});
      }
    }
  };
  // It passes over the same steps as the schedule did.
  for (std::size_t index = plan.stages[stage].first; index < plan.stages[stage].end;) {
    const std::size_t at = index++;
    const Step& step = plan.steps[at];
    if (const auto* call = std::get_if<Call>(&step)) {
      add(call->results);
      arena.blocks.push_back({.offset = schedule.scratch_offset(at),
                              .bytes = schedule.steps[at].kernel.scratch_bytes,
                              .lifetime = {.first = at, .last = at},
                              .node = steps[at].node});
    } else if (const auto* enter = std::get_if<Enter>(&step)) {
      if (schedule.steps[at].guards_hold) {
        add(enter->results);
      } else {
        index = enter->end;
      }
    } else if (const auto* loop = std::get_if<Loop>(&step); loop != nullptr && loop->iteration) {
      add({&*loop->iteration, 1});
    } else if (const auto* bind = std::get_if<Bind>(&step)) {
      index = plan.stages[bind->stage].end;
    }
  }
  std::erase_if(arena.blocks, [](const MemoryMap::Block& block) { return block.bytes == 0; });
  return arena;
}

}  // namespace

MemoryMap map_memory(const Plan& plan, const LabelledModule& module, const Bindings& sizes,
                     int threads) {
  MemoryMap map{.steps = std::vector<MemoryMap::Step>(plan.steps.size())};
  std::vector<const Node*> writers(plan.buffers.size());
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    if (const auto* call = std::get_if<Call>(&plan.steps[index])) {
      const std::vector<const Node*> nodes = module.nodes_of(call->node->origin());
      map.steps[index] = {.kernel = fmt::format("{}<{}>", call->op, call->kernel.name),
                          .node = nodes.empty() ? nullptr : nodes.back()};
      for (const View& result : call->results) {
        const Node*& writer = writers[result.buffer];
        writer = writer != nullptr ? writer : map.steps[index].node;
      }
    }
  }
  const std::vector<bool> known = known_stages(plan, sizes);
  const Resources resources{.threads = threads, .arena_limit = kDefaultArenaLimit};
  for (std::size_t stage = 0; stage < plan.stages.size(); ++stage) {
    if (known[stage]) {
      const Schedule schedule(plan, stage, sizes, resources, nullptr);
      map.arenas.push_back(map_arena(plan, stage, schedule, writers, map.steps));
    } else {
      ++map.unplanned_arenas;
    }
  }
  return map;
}

}  // namespace mxc::page
