"""Comma lists as users type them in an option, where a name may itself hold commas or brackets."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from mdpplan.errors import MdpError
from mdpplan.formats.text.numbers import number
from mdpplan.model import Model

MOST_COMMAS = 40  # in one name

Item = TypeVar("Item")


def words_by_state(text: str, model: Model, check: Callable[[str], Any], unlisted: Callable[[int], str]) -> list[str]:
    """A word for each state, from a list in their order or by name. `check` raises unless a word could be one."""

    def pair(item: str) -> tuple[int, str]:
        for place in (place for place, letter in enumerate(item) if letter == "="):
            with suppress(MdpError):
                return model.states.find(item[:place].strip()), entry(item[place + 1 :].strip())
        name, equals, word = item.rpartition("=")
        if not equals or "," in word:
            raise MdpError(f"expected NAME=..., found {item[:40]!r}")
        return model.states.find(name.strip()), word.strip()

    def entry(item: str) -> str:
        if "," in item and check is number:
            raise MdpError("a comma parts two numbers")
        if "," in item or "=" in item:
            check(item)
        return item

    count = len(model.states)
    try:
        words = list(items_of(text, entry))
    except MdpError:
        if "=" not in text:
            raise
        pairs = list(items_of(text, pair))
        if len(given := dict(pairs)) < len(pairs):
            raise MdpError("a state is listed twice") from None
        return [given[state] if state in given else unlisted(state) for state in range(count)]
    if len(words) == 1 < count:
        words = words[0].split()  # as NumPy prints a vector
    if len(words) != count:
        expected = f"{count} entries, one per state ({model.states.sample()}), or a file"
        raise MdpError(f"expected {expected}; got {len(words)}")
    return words


def items_of(text: str, parse: Callable[[str], Item]) -> Iterator[Item]:
    """The items of a comma list, which may be in brackets. As names may hold commas, each is the longest there is."""
    text = text.strip()
    try:
        if text[:1] + text[-1:] in ("[]", "()"):
            return iter(list(_longest(text[1:-1], parse)))
    except MdpError:
        pass  # the brackets belong to the names
    return _longest(text, parse)


def _longest(text: str, parse: Callable[[str], Item]) -> Iterator[Item]:
    pieces, at = [piece.strip() for piece in text.strip().removesuffix(",").split(",")], 0
    while at < len(pieces):
        ends = range(min(at + MOST_COMMAS, len(pieces)), at + 1, -1)
        for end, comma in ((end, comma) for end in ends for comma in (",", ", ")):
            with suppress(MdpError):
                item = parse(comma.join(pieces[at:end]))
                break
        else:
            end, item = at + 1, parse(pieces[at])
        yield item
        at = end
