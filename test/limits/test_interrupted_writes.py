"""A full disk, a kill or Ctrl-C during a write leaves the old files whole, and no others."""

import contextlib
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

MIB = 2**20
COMPILE = ("compile", "model.mxir", "-O0", "--no-verify", "--report", "out/report.json", "-o")
COMMANDS = {
    "mxc": (*COMPILE, "out/model.mxc"),
    "onnx": (*COMPILE, "out/model.onnx"),
    "mxir": (*COMPILE, "out/model.mxir"),
    "npz": ("run", "model.mxir", "-O0", "--threads", "1", "-o", "out/model.npz"),
}
OLD_FILES = {f"model.{kind}": b"old" for kind in (*COMMANDS, "onnx.data")} | {"report.json": b"old"}


def save_model(size):
    """Its one output is a weight of `size` bytes."""
    Path("model.mxir").write_text(
        f"graph() {{ %0 = constant f32[{size // 4}] splat(1)  yield %0 }}"
    )


def put_old_files():
    Path("out").mkdir(exist_ok=True)
    for name, contents in OLD_FILES.items():
        Path("out", name).write_bytes(contents)


def files_now(folder="out"):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def with_files_up_to(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_file_that_cannot_grow(mxc, kind):
    save_model(MIB)
    put_old_files()
    process = mxc(*COMMANDS[kind], **with_files_up_to(MIB // 2))
    assert process.returncode == 3
    assert f'cannot write "out/model.{kind}"' in process.stderr
    assert files_now() == OLD_FILES


@pytest.mark.parametrize("kind", ["mxc", "onnx", "mxir"])
def test_room_for_the_model_but_not_for_its_report(mxc, kind):
    save_model(4)
    put_old_files()
    process = mxc(*COMMANDS[kind], **with_files_up_to(400))
    assert process.returncode == 3
    assert 'cannot write "out/report.json"' in process.stderr
    assert files_now() == OLD_FILES


@pytest.fixture
def small_disk():
    """Makes out/ a file system of 1 MiB."""
    path = Path("out").absolute()
    path.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", path]
    if subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a file system")
    yield
    subprocess.run(["umount", path], check=True)


@pytest.mark.full
@pytest.mark.parametrize("kind", COMMANDS)
def test_a_full_disk(mxc, small_disk, kind):
    save_model(2 * MIB)
    put_old_files()
    process = mxc(*COMMANDS[kind])
    assert process.returncode == 3
    assert f'cannot write "out/model.{kind}": No space left on device' in process.stderr
    assert files_now() == OLD_FILES
    save_model(MIB // 2)  # The failure has kept none of the space.
    assert mxc(*COMMANDS[kind]).returncode == 0


def is_part_way(process, size):
    """Whether it has a file open in out/ with some, but not all, of `size` bytes."""
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        if link.readlink().parent == Path("out").absolute() and 0 < link.stat().st_size < size:
            return True
    return False


def stop_part_way(process, size):
    """Lets the process run in short steps. Returns False if it has ended all the same."""
    while True:
        os.kill(process.pid, signal.SIGSTOP)
        state = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if state.si_code != os.CLD_STOPPED:
            return False
        if is_part_way(process, size):
            return True
        os.kill(process.pid, signal.SIGCONT)
        time.sleep(0.001)


@contextlib.contextmanager
def stopped_while_writing(command, size):
    """Tries again if a busy machine lets the whole write happen in one step."""
    for _ in range(20):
        put_old_files()
        with subprocess.Popen(
            command,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                if stop_part_way(process, size):
                    yield process
                    return
                assert process.wait() == 0
            finally:
                process.kill()
    pytest.fail("the write was never caught part of the way")


def check_signal_during_write(mxc, kind, size, number):
    save_model(size)
    with stopped_while_writing([mxc("--version").args[0], *COMMANDS[kind]], size) as process:
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == (-number if number == signal.SIGKILL else 128 + number)
    assert files_now() == OLD_FILES


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda it: it.name)
@pytest.mark.parametrize("kind", COMMANDS)
def test_a_signal(mxc, kind, number):
    check_signal_during_write(mxc, kind, 40 * MIB, number)


@pytest.mark.full
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda it: it.name)
def test_a_signal_while_a_data_file_is_written(mxc, number):
    check_signal_during_write(mxc, "onnx", 2048 * MIB, number)


@pytest.mark.parametrize("kind", ["mxc", "onnx"])
def test_a_model_that_is_mapped_keeps_its_bytes_when_it_is_compiled_again(mxc, kind):
    save_model(MIB)
    put_old_files()
    assert mxc(*COMMANDS[kind]).returncode == 0
    mapped = np.memmap(f"out/model.{kind}", mode="r")
    before = mapped.tobytes()
    save_model(4)
    assert mxc(*COMMANDS[kind]).returncode == 0
    assert Path(f"out/model.{kind}").stat().st_size < 1000
    assert mapped.tobytes() == before
