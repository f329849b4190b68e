"""The models that can be timed, from whichever catalog."""

import functools

from tools.bench.peer_engine import fresh_process
from tools.models import cache, catalog, classifiers
from tools.models.variants import Size
from tools.models.zoo import catalog as zoo


def usual_key(name: str, size: Size) -> catalog.Key:
    model = (catalog.MODELS | classifiers.MODELS | zoo.MODELS)[name]
    return catalog.Key(size, name, model.usual_variants[0])


@functools.cache
def fetch(key: catalog.Key) -> cache.Export:
    """Exports in another process, whose memory and threads are gone before the timing starts."""
    fetchers = dict.fromkeys(zoo.MODELS, zoo.fetch)
    fetchers |= dict.fromkeys(classifiers.MODELS, classifiers.fetch)
    with fresh_process() as worker:
        return worker.submit(fetchers.get(key.model, cache.fetch), key).result()
