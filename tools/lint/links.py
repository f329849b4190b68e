"""Checks that each link between the checkout's files leads to a file, and to its heading."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
# Code in a line is matched only to be passed over.
_LINK = re.compile(r"`[^`\n]*`|\]\((?!\w+:)([^)\s]+)\)")


def _prose(page: Path) -> str:
    """Without its blocks of code, but with every line in its place."""
    text = page.read_text(encoding="utf-8")
    return _CODE_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), text)


def _anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", _prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", it.lower()).replace(" ", "-") for it in headings}


def _leads_somewhere(page: Path, link: str) -> bool:
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in _anchors(target))


def broken(root: Path, pages: Iterable[Path]) -> Iterator[str]:
    for page in pages:
        for number, line in enumerate(_prose(root / page).splitlines(), start=1):
            for link in filter(None, _LINK.findall(line)):
                if not _leads_somewhere(root / page, link):
                    yield f"{page}:{number}: {link} leads nowhere"
