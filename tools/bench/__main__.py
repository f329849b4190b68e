"""Times mxc against ONNX Runtime, OpenVINO and PyTorch, and prints Markdown tables."""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from tools.bench.engine import EngineError, Precision, Workload
from tools.bench.machine import describe_cpu
from tools.bench.measurement import TOLERANCES, measure
from tools.bench.options import add_shared_options, positive
from tools.bench.peer_engine import fresh_process
from tools.bench.peers import PEERS
from tools.bench.report import Report, markdown
from tools.models import cache
from tools.models.catalog import MODELS, VARIANTS, Key
from tools.models.variants import Size
from tools.models.zoo import catalog as zoo

_ALL_MODELS = MODELS | zoo.MODELS
_ZOO_PEER = "onnxruntime"


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        choices=_ALL_MODELS,
        metavar="MODEL",
        help="%(choices)s; default all but the zoo's",
    )
    parser.add_argument(
        "--zoo",
        action="store_true",
        help=f"time the zoo's models, those from gpt2 on, against {_ZOO_PEER} alone",
    )
    parser.add_argument(
        "--peers",
        nargs="+",
        choices=PEERS,
        metavar="PEER",
        help="%(choices)s; default all that have the precision",
    )
    parser.add_argument(
        "--variant",
        choices=VARIANTS,
        metavar="VARIANT",
        help="the export to time: %(choices)s; default each model's usual one",
    )
    parser.add_argument(
        "--precision",
        type=Precision,
        choices=TOLERANCES,
        default=Precision.FP32,
        help="default %(default)s; int8 leaves out the convolutional models unless they are named",
    )
    parser.add_argument(
        "--rounds", type=positive, default=5, metavar="N", help="default %(default)s"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    add_shared_options(parser)
    options = parser.parse_args()
    capable = [name for name, peer in PEERS.items() if options.precision in peer.precisions]
    options.models += zoo.MODELS if options.zoo else []
    subject = options.precision
    if zoo.MODELS.keys() & options.models:
        subject, capable = "the zoo", [_ZOO_PEER]
    options.peers = options.peers or capable
    if not set(options.peers) <= set(capable):
        parser.error(f"{subject} is timed only against {', '.join(capable)}")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"{options.json.parent} is not a folder")
    if not _selected_keys(options):
        parser.error(f"none of these models comes as {options.variant}")
    return options


def _selected_keys(options: argparse.Namespace) -> list[Key]:
    models = [_ALL_MODELS[name] for name in dict.fromkeys(options.models or MODELS)]
    if options.precision is Precision.INT8 and not options.models:
        models = [model for model in models if not model.convolutional]
    if not options.variant:
        return [Key(Size.FULL, model.name, model.usual_variants[0]) for model in models]
    variant = VARIANTS[options.variant]
    return [Key(Size.FULL, model.name, variant) for model in models if variant in model.variants]


def _fetch(key: Key) -> cache.Export:
    """Exports in another process, whose memory and threads are gone before the timing starts."""
    with fresh_process() as worker:
        return worker.submit(zoo.fetch if key.model in zoo.MODELS else cache.fetch, key).result()


def main() -> int:
    options = _parse_options()
    keys = _selected_keys(options)
    peers = [peer for name, peer in PEERS.items() if name in options.peers]
    measurements, failures = [], []
    for index, key in enumerate(keys, start=1):
        print(f"[{index}/{len(keys)}] {key.model}", file=sys.stderr)
        try:
            workload = Workload(_fetch(key), options.threads, options.precision)
            measurement = measure(options.mxc, peers, workload, options.rounds)
        except (EngineError, cache.NotExportableError, OSError) as error:
            failures.append(f"{key.model}: {error}")
            continue
        measurements.append(measurement)
        failures += [
            f"{key.model}: {engine} differs from PyTorch by {measurement.differences[engine]:.1e}"
            for engine in measurement.inaccurate_engines(TOLERANCES[options.precision])
        ]

    if measurements:
        versions = {peer.name: peer.version() for peer in peers}
        report = Report(
            describe_cpu(),
            versions,
            options.precision,
            options.threads,
            options.rounds,
            measurements,
        )
        print(markdown(report))
        if options.json:
            options.json.write_text(json.dumps(dataclasses.asdict(report), indent=2) + "\n")
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
