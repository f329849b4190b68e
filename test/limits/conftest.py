"""Runs mxc under caps on its stack, memory and time. Each test has an empty folder of its own."""

import resource
import shutil

import pytest

KIB, MIB, GIB = 2**10, 2**20, 2**30


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Is removed even after a failure, since pytest keeps the folders of its last runs."""
    monkeypatch.chdir(tmp_path)
    yield
    shutil.rmtree(tmp_path)


@pytest.fixture
def capped(mxc):
    """The stack is that of a small thread. The cap on time counts the CPU's, which load spares."""

    def run(*arguments, memory=GIB, seconds=10):
        def apply_caps():
            resource.setrlimit(resource.RLIMIT_STACK, (512 * KIB, 512 * KIB))
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

        return mxc(*arguments, preexec_fn=apply_caps, timeout=30 * seconds)

    return run


@pytest.fixture
def accepts(capped):
    def run(*arguments, **caps):
        process = capped(*arguments, **caps)
        assert process.returncode == 0, process.stderr[-2000:]
        return process

    return run


@pytest.fixture
def refuses(capped):
    def run(*arguments, saying, status=2, **caps):
        process = capped(*arguments, **caps)
        assert (process.returncode, process.stdout) == (status, ""), process.stderr[-2000:]
        assert saying in process.stderr
        assert "fault in mxc" not in process.stderr

    return run
