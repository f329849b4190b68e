"""The table of targets: its verdicts, its file and its picture, and one run on a tiny model."""

import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

from tools.bench.engine import MXC, EngineError, Precision
from tools.bench.machine import Cpu
from tools.bench.scorecard import chart, contest, report
from tools.bench.scorecard.results import Comparison, Ratio, Scorecard, Setup, Verdict
from tools.bench.scorecard.rig import check_outputs
from tools.bench.scorecard.rows import ROWS


def scorecard(row, ratios, *, extensions=("avx2",), errors=None):
    setup = Setup(Cpu("A <CPU>", "25", "1", list(extensions)), 2, "full", {"Peer": "1.0"})
    card = Scorecard(setup)
    for case, ratio in zip(row.cases, ratios, strict=False):
        latencies = {MXC: [10, 20, 10], "Peer": [10 * ratio, 20 * ratio, 11 * ratio]}
        card.record(row, Comparison(row.label(case), latencies, int8_errors=errors or {}))
    return card


def test_the_ratio_is_to_the_fastest_peer_within_rounds():
    latencies = {MXC: [1, 2, 10], "slow": [3, 6, 30], "fast": [2, 8, 15]}
    comparison = Comparison("case", latencies)
    assert (comparison.fastest_peer, comparison.ratio) == ("fast", Ratio(2, 1.5, 4))


@pytest.mark.parametrize(
    ("row", "ratios", "verdict"),
    [
        ("classifiers", [1.05, 1.3, 1.2, 1.2, 1.1, 1.1], Verdict.MET),
        ("classifiers", [1.14] * 6, Verdict.MISSED),
        ("classifiers", [0.99, 2, 2, 2, 2, 2], Verdict.MISSED),
        ("classifiers", [2] * 5, Verdict.INCOMPLETE),
        ("classifiers", [], Verdict.NOT_MEASURED),
        ("deberta", [1.49, 3], Verdict.MISSED),
        ("deberta", [1.51, 1.51], Verdict.MET),
        ("stream", [0.92, 1], Verdict.MET),
        ("stream", [0.9, 1], Verdict.MISSED),
    ],
)
def test_verdicts(row, ratios, verdict):
    assert scorecard(ROWS[row], ratios).verdict(ROWS[row]) is verdict


@pytest.mark.parametrize(
    ("extension", "error", "verdict"),
    [
        ("avx512_vnni", 0.4, Verdict.MET),
        ("avx512_vnni", 0.6, Verdict.MISSED),
        ("avx2", 0.4, Verdict.REPORTED),
    ],
)
def test_int8_needs_vnni_and_half_the_error(extension, error, verdict):
    row = ROWS["int8"]
    card = scorecard(row, [2] * 5, extensions=[extension], errors={MXC: error, "Peer": 1})
    assert card.verdict(row) is verdict


def test_the_trial_drops_only_what_is_clearly_slower():
    turns = {"best": [10, 10, 10], "noisy": [15, 10.5, 14], "slow": [12, 12, 12], "slowest": [30]}
    peers = {
        name: SimpleNamespace(median_ms=lambda runs, times=times: times.pop(0))
        for name, times in turns.items()
    }
    result = Comparison("case")
    assert contest.shortlist(peers, lambda _: 1, result) == {"best": 10, "noisy": 10.5}
    assert result.trial_ms.keys() == turns.keys()


@pytest.mark.parametrize(
    ("precision", "right", "wrong"),
    [(Precision.FP32, 1.0005, 1.002), (Precision.BF16, 1.1, 1.5), (Precision.INT8, 2, np.nan)],
)
def test_wrong_outputs_are_never_timed(tmp_path, precision, right, wrong):
    workload = SimpleNamespace(expected=tmp_path / "expected.npz", precision=precision)
    np.savez(workload.expected, y=[1.0])
    check_outputs("engine", {"y": np.array([right])}, workload)
    with pytest.raises(EngineError, match="wrong"):
        check_outputs("engine", {"y": np.array([wrong])}, workload)


def test_a_case_that_is_measured_again_takes_its_own_place(tmp_path):
    row = ROWS["deberta"]
    scorecard(row, [1.2, 2]).write(tmp_path / "results.json")
    card = Scorecard.read(tmp_path / "results.json")
    assert card == scorecard(row, [1.2, 2])
    first = card.rows[row.name][0]
    card.discard(row, row.cases[0])
    assert card.verdict(row) is Verdict.INCOMPLETE
    card.record(row, replace(first, latencies_ms={MXC: [1], "Peer": [3]}))
    assert [case.ratio.typical for case in card.rows[row.name]] == [3, 2]


def test_the_table_and_the_picture_have_the_figures():
    card = scorecard(ROWS["deberta"], [0.8, 2])
    text = report.markdown(card)
    assert all(row.title in text for row in ROWS.values())
    for fragment in ("A <CPU>", "0.80x (0.80-0.88)", "under 1.00x", "not measured: no BF16"):
        assert fragment in text
    labels = " ".join(ElementTree.fromstring(chart.svg(card)).itertext())
    for fragment in ("A <CPU>", "DeBERTa-v3-base, 1x512", "0.80x", "2.00x", "1.5x missed"):
        assert fragment in labels


def test_a_run_on_a_tiny_model(pytestconfig, mxc, tmp_path):
    results = tmp_path / "results.json"
    command = [sys.executable, "-m", "tools.bench", "--size=tiny", "--rounds=2"]
    command += ["--mxc", mxc("--version").args[0], "--json", results, "--merge"]

    def bench(*arguments):
        options = {"cwd": pytestconfig.rootpath, "capture_output": True, "text": True}
        return subprocess.run([*command, *arguments], **options)

    done = bench("--rows", "encoders", "--match", "MiniLM")
    assert done.returncode == 0, done.stderr
    (case,) = json.loads(results.read_text())["rows"]["encoders"]
    assert len(case["trial_ms"]) == 4
    assert len(case["latencies_ms"][MXC]) == 2
    assert "incomplete" in done.stdout
    assert bench("--rows").stdout == done.stdout
    assert "another setup" in bench("--threads=999").stderr
