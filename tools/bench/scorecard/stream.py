"""A stream of requests whose lengths all differ, against each of them run warm."""

import numpy as np

from tools.bench.engine import MXC
from tools.bench.scorecard.results import Comparison
from tools.bench.scorecard.rig import Rig, check_outputs
from tools.bench.scorecard.rows import Case

WARM = "mxc, warm"

_LENGTHS = range(8, 513)
_FEWEST_REQUESTS = 4  # In a round.
_TURNS_PER_ROUND = 2


def measure(rig: Rig, case: Case) -> Comparison:
    """All rounds are parts of one stream, in one process, which has run the case itself first."""
    workload = rig.workload(case)
    engine = rig.engine(workload)
    difference = check_outputs(MXC, engine.outputs(), workload)
    per_round = max(_FEWEST_REQUESTS, rig.runs_per_turn(engine.median_ms(1) / _TURNS_PER_ROUND))
    unseen = [length for length in _LENGTHS if length not in case.lengths]
    count = min(per_round * rig.rounds, len(unseen))
    lengths = np.random.default_rng(0).choice(unseen, count, replace=False)
    requests = {
        f"{number:03}_{name}": array
        for number, length in enumerate(lengths)
        for name, array in rig.inputs(workload.export, [int(length)]).items()
    }
    path = rig.scratch / "stream.npz"
    np.savez(path, allow_pickle=False, **requests)
    times = engine.bench("--stream", path, "--runs", 1)["stream"]
    parts = [times[start :: rig.rounds] for start in range(min(rig.rounds, count))]
    latencies = {
        name: [float(np.mean([request[key] for request in part])) for part in parts]
        for name, key in ((MXC, "first_ms"), (WARM, "warm_ms"))
    }
    return Comparison(case.name, latencies, {MXC: difference})
