"""Times mxc against the fastest of the peers' configurations."""

import contextlib
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from tools.bench.engine import MXC, Engine, EngineError, Precision, Workload
from tools.bench.measurement import take_turns
from tools.bench.peer_engine import PeerEngine, start_peer
from tools.bench.peers import Peer
from tools.bench.scorecard import int8_error
from tools.bench.scorecard.results import Comparison
from tools.bench.scorecard.rig import Rig, check_outputs, note
from tools.bench.scorecard.rivals import rivals_for
from tools.bench.scorecard.rows import Case

# After each turn of the trial, a configuration goes if its best time is so far behind the best.
_TRIAL_MARGINS = (1.6, 1.3, 1.12)
_LOADED_AT_ONCE = 2


def measure(rig: Rig, case: Case) -> Comparison:
    workload = rig.workload(case)
    mxc = rig.engine(workload)
    result = Comparison(str(case))
    result.differences[MXC] = check_outputs(MXC, mxc.outputs(), workload)
    if case.precision is Precision.INT8:
        result.int8_errors = int8_error.measure(rig, workload)
    with contextlib.ExitStack() as stack:
        peers = start_rivals(workload, stack, result)
        best = shortlist(peers, rig.runs_per_turn, result)
        for name in peers.keys() - best.keys():
            peers[name].stop()
        engines: dict[str, Engine] = {MXC: mxc} | {name: peers[name] for name in best}
        result.latencies_ms = take_turns(engines, rig.rounds, rig.runs_per_turn(min(best.values())))
    return result


def start_rivals(
    workload: Workload, stack: contextlib.ExitStack, result: Comparison
) -> dict[str, PeerEngine]:
    """Those that run the model and give the right outputs. `result` is told of the others."""

    def start(peer: Peer) -> PeerEngine | None:
        try:
            engine = stack.enter_context(start_peer(peer, workload))
            result.differences[peer.name] = check_outputs(peer.name, engine.outputs(), workload)
        except EngineError as error:
            result.left_out[peer.name] = " ".join(str(error).split()).removeprefix(f"{peer.name}: ")
            note(f"  left out: {error}")
            return None
        return engine

    rivals = rivals_for(workload)
    with ThreadPoolExecutor(_LOADED_AT_ONCE) as pool:
        started = zip(rivals, pool.map(start, rivals), strict=True)
        engines = {peer.name: engine for peer, engine in started if engine}
    # A ratio that lacks one of the libraries is not to the fastest peer.
    for library in {peer.distribution for peer in rivals}:
        if not any(peer.name in engines for peer in rivals if peer.distribution == library):
            raise EngineError(f"no configuration of {library} gives the right outputs")
    return engines


def shortlist(
    peers: Mapping[str, Engine], runs_per_turn: Callable[[float], int], result: Comparison
) -> dict[str, float]:
    """The configurations that may be the fastest, each with its best time in a short trial."""
    best = dict.fromkeys(peers, float("inf"))
    for margin in _TRIAL_MARGINS:
        runs = runs_per_turn(2 * min(best.values()))
        best = {name: min(time, peers[name].median_ms(runs)) for name, time in best.items()}
        result.trial_ms |= best
        best = {name: time for name, time in best.items() if time <= margin * min(best.values())}
        if len(best) == 1:
            break
    return best
