// Translating a model until its guards have nothing more to teach.
#pragma once

#include <functional>

#include "ir/module.h"
#include "ir/op.h"

namespace mxc {

// A translation's guards teach facts about the symbols, such as "length <= 512". Translating again
// with those gives simpler shapes, and may get past a node that could not be translated without.
//
// Each time, `translate` fills a module that has only its arguments. The last one is returned,
// verified and without dead nodes, or its Error is raised.
Module translate_until_settled(Types inputs, const std::function<void(Module&)>& translate);

}  // namespace mxc
