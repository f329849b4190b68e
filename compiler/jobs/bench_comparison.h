// `bench --compare`: two pipelines on the same inputs.
#pragma once

#include "compiler/jobs/bench.h"

namespace mxc {

// The job's second pipeline, as a job of its own. Raises an Error if it would be the first again.
BenchJob second_job(const BenchJob& job);

// Raises an Error of kind kCheck if the outputs differ; otherwise times the sessions in turns.
// `inputs` are those of the first.
BenchComparison compare_sessions(const BenchJob& job, Session& first, Session& second,
                                 const Tensors& inputs, const Observer& observer);

}  // namespace mxc
