"""Exports the zoo's models into the cache, and prints where each one is."""

import argparse

from tools.models.catalog import VARIANTS, Key
from tools.models.variants import Size
from tools.models.zoo.catalog import MODELS, fetch


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev python -m tools.models.zoo", description=__doc__)
    parser.add_argument(
        "names", nargs="*", choices=MODELS, metavar="NAME", help="%(choices)s; default all"
    )
    parser.add_argument("--size", type=Size, choices=Size, default=Size.TINY, help="default tiny")
    parser.add_argument("--variant", choices=VARIANTS, metavar="VARIANT", help="such as dynamo")
    options = parser.parse_args()
    for model in (MODELS[name] for name in options.names or MODELS):
        variant = VARIANTS.get(options.variant, model.usual_variants[0])
        if options.size in model.sizes and variant in model.variants:
            key = Key(options.size, model.name, variant)
            print(f"{key}: {fetch(key).model}", flush=True)


if __name__ == "__main__":
    main()
