"""Numbers as people type them: decimals, exponents, fractions, percentages, decimal commas and typographic minuses."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.model import Number
from mdpplan.storage import Array

SPELLINGS = str.maketrans({"−": "-", "–": "-", ",": ".", "\uff0e": ".", "\uff0d": "-"})
DECIMAL_COMMA = r"(?<![\d.,])0,\d|\d,(\d\d?|\d{4,})(?![\d,.])"  # one that cannot be a thousands separator
PLAIN = re.compile(r"-?[0-9]{1,99}+(?:\.[0-9]{0,99}+)?+")
DECORATION = str.maketrans(';|[]"\u200b\u2060\ufeff\x1a', " " * 9)
UNREASONABLE = r"(?s)_|\A.{1000}|[eE][-+]?0*[1-9]\d{3}"  # Python's own digit separator, or too long for a fraction
INFINITE = r"\s*+([-+\u2212]?)(inf|infinity|\u221e)\s*+"
NUMERIC = rf"(?i)\s*+[-+\u2212\u2013]?[.,]?\d[\d.,/]*+(e[-+]?\d++)? ?%?\s*+|{INFINITE}"
LIKE_THOUSANDS = r"(?<![\d.,])[1-9]\d{0,2}%s\d{3}(?![\deE])"


def words_of(line: str, commas_separate: bool) -> list[str]:
    """A line's words, without its comment, brackets and quotes. A comma inside quotes is a decimal mark."""
    line = line.partition("#")[0]
    if commas_separate:
        line = " ".join(part if index % 2 else part.replace(",", " ") for index, part in enumerate(line.split('"')))
    return [stripped for word in line.translate(DECORATION).split() if (stripped := word.strip(","))]


def number(word: str, exact: bool = False) -> Number:
    """One finite number, exactly as `float` gives it or, if `exact`, as typed."""
    if not exact and PLAIN.fullmatch(word):
        return float(word)
    text = word.strip().translate(SPELLINGS)
    above, slash, below = (text[:-1].strip() + "e-2" if text.endswith("%") else text).partition("/")
    with suppress(ValueError, ArithmeticError):
        value = float(above) / float(below) if slash else float(above)
        if math.isfinite(value) and not re.search(UNREASONABLE, text):
            if not exact and not slash:
                return value
            from fractions import Fraction

            typed = Fraction(above) / Fraction(below or 1)
            return typed if exact else float(typed)
    raise MdpError(f"expected a number, found {word.strip()[:40]!r}" if text else "expected a number, found nothing")


def looks_numeric(word: str) -> bool:
    return re.fullmatch(NUMERIC, word) is not None


def reward(word: str, exact: bool = False) -> Number:
    """A number that may be infinite, to mark an unavailable action."""
    if found := re.fullmatch(INFINITE, word, re.IGNORECASE):
        return math.inf if found[1] in "+" else -math.inf
    return number(word, exact)


def discount(word: str, exact: bool) -> Number:
    if not 0 <= (found := number(word, exact)) <= 1:
        raise MdpError(f"must be from 0 to 1, found {found}")
    return found


class Numbers:
    """Reads the numbers of one file, and remembers whether it writes decimal commas."""

    def __init__(self, exact: bool = False, commas_unclear: bool = False) -> None:
        self.exact = exact
        self.commas_unclear = commas_unclear  # whether one inside a word could just as well part two numbers
        self.decimal_commas = False

    def read(self, words: Sequence[str], complain: Callable[[int, str], None], infinite: bool = False) -> Array:
        """All the words as numbers. Each bad one is reported with its position, and read as 0."""
        text = " ".join(words)
        commas = "," in text
        self.decimal_commas = self.decimal_commas or (commas and re.search(DECIMAL_COMMA, text) is not None)
        unclear = LIKE_THOUSANDS % (r"\." if self.decimal_commas else ",")
        doubtful = (commas or self.decimal_commas) and re.search(unclear, text)
        if not (self.exact or doubtful or "_" in text or (commas and self.commas_unclear)):
            with suppress(ValueError):
                plain = [word.replace(",", ".") for word in words] if commas else words
                values = np.fromiter(map(float, plain), float, len(words))
                if np.count_nonzero(np.isfinite(values)) == len(words):
                    return values
        values, known = np.zeros(len(words), object if self.exact else float), {}
        for position, word in enumerate(words):
            try:
                if doubtful and re.search(unclear, word):
                    raise MdpError(f"{word.strip()!r} could be a decimal or thousands: write it without separators")
                if self.commas_unclear and "," in word:
                    raise MdpError(f"{word[:40]!r} could be one number or two: use commas in one way throughout")
                if word not in known:
                    known[word] = (reward if infinite else number)(word, self.exact)
                values[position] = known[word]
            except MdpError as error:
                complain(position, str(error))
        return values


def spelled(numbers: Array) -> list[str]:
    """The shortest words that read back as these numbers."""
    return [str(number).removesuffix(".0") for number in numbers.tolist()]
