// Makes a failure small enough to read.
#pragma once

#include "compiler/rule_check/survey.h"

namespace mxc::rule_check {

// Lowers the decisions behind the graph, and then simplifies the elements of the inputs, for as
// long as the rule still fires and still fails.
Failure shrink(const Subject& subject, Failure failure, Deadline deadline);

}  // namespace mxc::rule_check
