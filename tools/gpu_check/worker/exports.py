"""The benchmark's models with random weights, on a machine that may lack some libraries."""

import importlib
import os
import sys
from dataclasses import replace
from types import ModuleType

from tools.bench.peer_engine import fresh_process
from tools.gpu_check import programs
from tools.models import cache, catalog
from tools.models.variants import Size

_UNET_LIBRARY = "segmentation_models_pytorch"


def fetch(model: str, *, rehearsal: bool) -> cache.Export:
    """Raises an ImportError if the model needs a library that is not here."""
    size = Size.TINY if rehearsal else Size.FULL
    key = catalog.Key(size, model, catalog.MODELS[model].usual_variants[0])
    if size is Size.FULL:  # The usual cache has these with pretrained weights.
        os.environ["MXC_CACHE"] = str(cache.root().with_name("gpu-check"))
    if cache.is_current(key):
        return cache.fetch(key)
    with fresh_process() as worker:  # Its memory and threads are gone before anything is timed.
        return worker.submit(_export, key).result()


def prepare_recipes() -> None:
    """Must come before any import from tools.models.pytorch. No recipe then has a checkpoint."""
    sys.path.append(str(programs.PACKAGES))
    try:
        importlib.import_module(_UNET_LIBRARY)
    except Exception as error:  # A torchvision for another PyTorch raises a RuntimeError.
        sys.modules[_UNET_LIBRARY] = _AbsentModule(_UNET_LIBRARY, str(error))
        # transformers would take the bundle's timm as a sign that it can be imported.
        sys.path.remove(str(programs.PACKAGES))
    from tools.models.pytorch.building import RECIPES

    RECIPES.update({name: replace(each, checkpoint=None) for name, each in RECIPES.items()})


class _AbsentModule(ModuleType):
    """Puts off an ImportError until a model uses the library, so that the others can be made."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name)
        self._reason = reason

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # `inspect` and PyTorch look through all modules.
            raise AttributeError(name)
        raise ImportError(f"{self.__name__}: {self._reason}")


def _export(key: catalog.Key) -> cache.Export:
    cache.export_fingerprint()  # It is kept, and must not count the bundle's packages.
    prepare_recipes()
    return cache.fetch(key)
