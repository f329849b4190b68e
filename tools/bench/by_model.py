"""Times chosen models against each of the chosen peers, at the exports' own inputs."""

import argparse
import dataclasses
import json
import sys

from tools.bench import exports
from tools.bench.engine import EngineError, Precision, Workload
from tools.bench.machine import describe_cpu
from tools.bench.measurement import TOLERANCES, measure
from tools.bench.peers import PEERS
from tools.bench.report import Report, markdown
from tools.models import cache
from tools.models.catalog import MODELS, VARIANTS, Key
from tools.models.variants import Size
from tools.models.zoo import catalog as zoo

_ALL_MODELS = MODELS | zoo.MODELS
_ZOO_PEER = "onnxruntime"


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model by model and peer by peer, in place of the targets")
    group.add_argument(
        "models",
        nargs="*",
        choices=_ALL_MODELS,
        metavar="MODEL",
        help="%(choices)s; default all but the zoo's",
    )
    group.add_argument(
        "--zoo",
        action="store_true",
        help=f"time the zoo's models, those from gpt2 on, against {_ZOO_PEER} alone",
    )
    group.add_argument(
        "--peers",
        nargs="+",
        choices=PEERS,
        metavar="PEER",
        help="%(choices)s; default all that have the precision",
    )
    group.add_argument(
        "--variant",
        choices=VARIANTS,
        metavar="VARIANT",
        help="the export to time: %(choices)s; default each model's usual one",
    )
    group.add_argument(
        "--precision",
        type=Precision,
        choices=TOLERANCES,
        help="default fp32; int8 leaves out the convolutional models unless they are named",
    )


def is_asked_for(options: argparse.Namespace) -> bool:
    return any((options.models, options.zoo, options.peers, options.variant, options.precision))


def complete_options(options: argparse.Namespace) -> None:
    """Fills in the defaults. A choice that cannot be timed is a ValueError."""
    options.precision = options.precision or Precision.FP32
    capable = [name for name, peer in PEERS.items() if options.precision in peer.precisions]
    options.models += zoo.MODELS if options.zoo else []
    subject = options.precision
    if zoo.MODELS.keys() & options.models:
        subject, capable = "the zoo", [_ZOO_PEER]
    options.peers = options.peers or capable
    if not set(options.peers) <= set(capable):
        raise ValueError(f"{subject} is timed only against {', '.join(capable)}")
    if not _selected_keys(options):
        raise ValueError(f"none of these models comes as {options.variant}")


def _selected_keys(options: argparse.Namespace) -> list[Key]:
    models = [_ALL_MODELS[name] for name in dict.fromkeys(options.models or MODELS)]
    if options.precision is Precision.INT8 and not options.models:
        models = [model for model in models if not model.convolutional]
    if not options.variant:
        return [Key(Size.FULL, model.name, model.usual_variants[0]) for model in models]
    variant = VARIANTS[options.variant]
    return [Key(Size.FULL, model.name, variant) for model in models if variant in model.variants]


def run(options: argparse.Namespace) -> list[str]:
    """Returns what failed."""
    keys = _selected_keys(options)
    peers = [peer for name, peer in PEERS.items() if name in options.peers]
    measurements, failures = [], []
    for index, key in enumerate(keys, start=1):
        print(f"[{index}/{len(keys)}] {key.model}", file=sys.stderr)
        try:
            workload = Workload(exports.fetch(key), options.threads, options.precision)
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
    return failures
