"""Threads, signals, pickles, child processes and the command."""

import ast
import concurrent.futures
import inspect
import os
import pickle
import re
import shutil
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from small_models import ENDLESS, Layer, random, repeated_sines, sine_inputs, sums

import mxc

LAYER = Layer(width=256)


@pytest.fixture(scope="module")
def sines():
    return mxc.compile(repeated_sines(), inputs=sine_inputs(3))


def test_threads_get_the_answers_of_one():
    model, specialised = mxc.compile(LAYER.proto), mxc.compile(sums(), verify=False)

    def answers(index):
        x = random(2, 4, 5, seed=index)
        return model.run(LAYER.inputs(index % 90))["y"], specialised(x, [index % 6 - 3])["y"]

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        together = list(pool.map(answers, range(400)))
    for index, outputs in enumerate(together):
        for actual, expected in zip(outputs, answers(index), strict=True):
            np.testing.assert_array_equal(actual, expected)


def test_it_works_after_pytorch_has_loaded_its_protobuf(python):
    script = """if True:
        import torch, mxc, small_models
        layer = small_models.Layer()
        layer.check(mxc.compile(layer.proto))
        print("right")
    """
    assert python("-c", script).stdout.strip() == "right"


def test_threads_share_the_weights(python):
    script = """if True:
        import concurrent.futures, threading, mxc, small_models
        def anonymous():
            return int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0])
        layer = small_models.Layer(width=2048)
        model, inputs = mxc.compile(layer.proto, verify=False), layer.inputs(16)
        model.pack_weights()
        before, start = anonymous(), threading.Barrier(8)
        def work(index):
            start.wait()
            for own in (model, model.with_threads(1)) * 2:
                own.run(inputs)
            return own
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            kept = list(pool.map(work, range(8)))
            print(anonymous() - before)
    """
    assert int(python("-c", script).stdout) < 16 * 1024  # KiB, which one more copy would take


def test_other_threads_go_on_during_a_run_and_can_stop_it():
    session = mxc.InferenceSession(repeated_sines().SerializeToString())
    options = mxc.RunOptions()
    threading.Timer(0.1, setattr, (options, "terminate", True)).start()
    for _ in range(2):  # The second is stopped before it begins.
        with pytest.raises(mxc.CancelledError):
            session.run(None, sine_inputs(ENDLESS), options)
    options.terminate = False
    np.testing.assert_allclose(session.run(None, sine_inputs(1), options)[0], np.sin(1), rtol=1e-6)


def test_other_threads_go_on_during_a_compilation():
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.perf_counter())

    ticker = threading.Thread(target=tick)
    ticker.start()
    start = time.perf_counter()
    mxc.compile(repeated_sines(), inputs=sine_inputs(3000))
    end = time.perf_counter()
    done.set()
    ticker.join()
    assert np.diff([start, *ticks, end]).max() < (end - start) / 2


def test_ctrl_c_stops_a_run_and_the_model_stays_usable(sines):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            sines.run(sine_inputs(ENDLESS))
    finally:
        signal.signal(signal.SIGINT, previous)
    np.testing.assert_allclose(sines.run(sine_inputs(1))["y"], np.sin(1), rtol=1e-6)


def test_an_interrupted_compilation_writes_nothing():
    def handle(*_):
        raise KeyboardInterrupt

    proto, previous = repeated_sines(), signal.signal(signal.SIGUSR1, handle)
    try:
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGUSR1)).start()
        with pytest.raises(KeyboardInterrupt):
            mxc.compile(proto, "sines.mxc", inputs=sine_inputs(20_000))
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert not list(Path().iterdir())


def test_a_handler_may_compute_and_run_the_model(sines):
    tiny, seen = 1e-310, []

    def handle(*_):
        seen.append((tiny * 2 > 0, sines.run(sine_inputs(0))["y"][0]))
        raise TimeoutError

    previous = signal.signal(signal.SIGUSR1, handle)
    try:
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGUSR1)).start()
        with pytest.raises(TimeoutError):
            sines.run(sine_inputs(ENDLESS))
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert seen == [(True, 1)]


def test_the_interpreter_exits_quietly_while_daemon_threads_run(python):
    script = """if True:
        import threading, time, mxc
        from small_models import *
        model = mxc.compile(repeated_sines(), verify=False)
        def work(count):
            while True:
                model.run(sine_inputs(count))
        for count in (1, 100, ENDLESS):
            threading.Thread(target=work, args=(count,), daemon=True).start()
        time.sleep(0.1)
    """
    assert python("-c", script).stderr == ""


def test_a_pickle_refers_to_the_file(monkeypatch):
    pickled = pickle.dumps(mxc.compile(LAYER.proto, "layer.mxc"))
    assert len(pickled) < 500
    path = Path("layer.mxc").resolve()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    LAYER.check(pickle.loads(pickled))

    path.rename("moved.mxc")
    with pytest.raises(mxc.InputError, match=r"pickled as a reference.*layer\.mxc"):
        pickle.loads(pickled)
    shutil.copy("moved.mxc", path)
    LAYER.check(pickle.loads(pickled))


def test_a_pickle_refuses_a_file_with_other_weights():
    model = mxc.compile(LAYER.proto, "layer.mxc")
    mxc.compile(Layer(width=256, seed=1).proto, "layer.mxc")
    LAYER.check(model)
    with pytest.raises(mxc.InputError, match="replaced"):
        pickle.loads(pickle.dumps(model))


def test_a_model_in_memory_is_pickled_whole_until_it_is_saved():
    model = mxc.compile(LAYER.proto)
    pickled = pickle.dumps(model)
    assert len(pickled) > LAYER.weight.nbytes
    LAYER.check(pickle.loads(pickled))
    model.save("layer.mxc")
    assert len(pickle.dumps(model)) < 500


def test_children_run_a_model_that_the_parent_has_run(python):
    Path("parent.py").write_text("""if True:
        import multiprocessing, mxc, small_models
        layer = small_models.Layer(width=256)
        def check(model):
            layer.check(model, rows=200)
        if __name__ == "__main__":
            model = mxc.compile(layer.proto, "layer.mxc", threads=2)
            for method in ("fork", "spawn"):
                check(model)
                child = multiprocessing.get_context(method).Process(target=check, args=(model,))
                child.start()
                child.join(60)
                child.kill()
                assert child.exitcode == 0, method
    """)
    python("parent.py")


def test_the_import_needs_only_numpy(python):
    script = """if True:
        import sys, numpy
        before = set(sys.modules)
        import mxc
        print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    assert set(python("-c", script).stdout.split()) <= {"mxc", "numpy"}


def test_the_module_runs_the_command(python):
    assert mxc.__version__ in python("-m", "mxc", "--version").stdout
    assert "missing.onnx" in python("-m", "mxc", "compile", "missing.onnx", status=2).stderr


def functions_of(tree, prefix=""):
    for entry in tree.body:
        if isinstance(entry, ast.ClassDef):
            yield from functions_of(entry, f"{entry.name}.")
        elif isinstance(entry, ast.FunctionDef):
            yield prefix + entry.name, entry


def signature_of(function):
    """But for the types of elements, which nanobind does not know."""

    def outermost(annotation):
        text = "" if annotation is None else ast.unparse(annotation)
        text = re.sub(r"\[.*\]|mxc\._native\.", "", text)
        return "object" if text == "object | None" else text

    arguments = function.args.posonlyargs + function.args.args
    return [(it.arg, outermost(it.annotation)) for it in arguments], outermost(function.returns)


def test_the_stub_declares_what_the_extension_has():
    stub = ast.parse((Path(mxc.__file__).parent / "_native.pyi").read_text())
    declared = {name: signature_of(function) for name, function in functions_of(stub)}
    members = dict(vars(mxc._native))
    for owner in filter(inspect.isclass, vars(mxc._native).values()):
        members |= {f"{owner.__name__}.{name}": member for name, member in vars(owner).items()}
    actual = {
        name: signature_of(ast.parse(f"{member.__nb_signature__[0][0]}: ...").body[0])
        for name, member in members.items()
        if hasattr(member, "__nb_signature__") and not inspect.isclass(member)
    }
    assert declared == actual
