"""Fixtures for the tests of `mxc inspect --html`."""

import pytest


@pytest.fixture
def write_page(mxc, tmp_path):
    """Returns the page's path."""

    def run(model, *options):
        path = tmp_path / "page.html"
        process = mxc("inspect", model, "--html", path, *options)
        assert process.returncode == 0, process.stderr
        return path

    return run
