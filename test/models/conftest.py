"""Runs a test once for each export in the catalog."""

import pytest

from tools.models import cache, catalog
from tools.models.variants import Attention, Exporter, Size, Variant

# SDPA needs opset 14. Any other refusal is a regression, and must not pass as a skip.
_REFUSED_BY_PYTORCH = Variant(Exporter.OPSET13, Attention.SDPA)


def pytest_configure(config):
    config.addinivalue_line("markers", "models(*names): only for the exports of these models")


def pytest_generate_tests(metafunc):
    if "export" not in metafunc.fixturenames:
        return
    all_variants = metafunc.config.getoption("--all-variants")
    keys = [
        pytest.param(key, id=str(key), marks=[pytest.mark.full] if size is Size.FULL else [])
        for size in Size
        for key in catalog.select(size, all_variants=all_variants)
    ]
    metafunc.parametrize("export", keys, indirect=True, scope="module")


def _applies(item):
    marker = item.get_closest_marker("models")
    return marker is None or item.callspec.params["export"].model in marker.args


def pytest_collection_modifyitems(items):
    """A shorter list of parameters would keep a test from sharing fixtures with the others."""
    items[:] = filter(_applies, items)


@pytest.fixture(scope="module")
def export(request):
    try:
        return cache.fetch(request.param)
    except cache.NotExportableError as refusal:
        if request.param.variant != _REFUSED_BY_PYTORCH:
            raise
        pytest.skip(f"PyTorch: {refusal}")
