"""The words of an answer: which are labels, which are data, and how a line is split into them."""

import csv
import re

from mdpplan.formats.cells import name_in
from mdpplan.model import Model

KINDS = "values", "policy"
MEANINGS = {
    "values": ("value", "values", "v", "utility", "utilities"),
    "policy": ("policy", "policies", "action", "actions", "pi", "π"),
    "state": ("state", "states", "s"),
    "steps": ("steps_to_go", "steps"),
    "aside": ("file", "gain", "bias"),
}
MEANING_OF = {word: meaning for meaning, words in MEANINGS.items() for word in words}
PLACEHOLDERS = {"-", "none", "null", "nan", "na", "n/a", "x", "*", "?", "_", "any"}
NUMBER_LIKE = re.compile(r"[-+−]?(\.?\d[\d.,/eE+-]*|inf)")
RULE = re.compile(r"(?=(?>.*?[-=─]{3}))[-=:|+─-╿ ]*+|\\(hline|begin|end|par|small).*")  # the frame of a table


def kind_of(label: str) -> str | None:
    """What a label announces, if it is clear. "Policy iteration" names a method, and announces nothing."""
    words = re.findall(r"[^\W_]+", re.sub(r"\\[a-z]+|(value|policy) iteration", " ", label.lower()))
    kinds = {MEANING_OF.get(word) for word in words}.intersection(KINDS)
    return kinds.pop() if len(kinds) == 1 and "q" not in words else None


def meaning(name: str) -> str:
    """What a column or a JSON key holds; empty if that is not known."""
    return MEANING_OF.get(name.lower()) or kind_of(name) or ""


class Vocabulary:
    """The words that can be data in an answer for one model, and so how its lines can be split."""

    def __init__(self, model: Model) -> None:
        names = [*model.actions, *(model.states if model.states.named else ())]
        self.grid = model.grid is not None
        self.known = {name.casefold() for name in names} | PLACEHOLDERS | set("sghw" if self.grid else "")
        letters = set("".join(names))
        self.spaced = " " in letters
        self.brackets = str.maketrans(dict.fromkeys(set("[]():=") - letters, " "))

    def is_data(self, word: str) -> bool:
        word = word.casefold()
        return word in self.known or bool(NUMBER_LIKE.fullmatch(word)) or self.known.issuperset(word.split("/"))

    def split(self, text: str) -> list[str]:
        text = text.lstrip("# ") if text.startswith("#") else re.sub(r"\s#\s.*", "", text)
        if RULE.fullmatch(text):
            return []
        if text.startswith(("|", "│")) or text.endswith("\\\\"):
            cells = re.split(r"(?<!\\)[|│&]", text.removesuffix("\\\\"))
            return [re.sub(r"\\([\W_])", r"\1", cell.strip()) for cell in cells if cell.strip()]
        if self.grid and re.fullmatch("[UDLRSGHW]+", text):
            return list(text)
        text = re.sub(r"\b(array|tensor|np\.\w+)\(|dtype=[\w.]+", " ", text).translate(self.brackets).strip()
        gap = r"\s\s+" if self.spaced and re.search(r"[^\W\d]", text) else r"\s+"
        # A comma is a delimiter, and not a decimal mark, unless something else already parts the words.
        parted = re.search(rf"[^,\s]{gap}[^,\s]", re.sub('"[^"]*"', "", text))
        if delimiter := next((mark for mark in ";\t" + "," * (not parted) if mark in text), None):
            quoted = '"' in text and len(text) < csv.field_size_limit()
            cells = next(csv.reader([text], delimiter=delimiter)) if quoted else text.split(delimiter)
            return [re.sub(r"^'(.*)'$", r"\1", name_in(cell)) for cell in cells if cell.strip()]
        return [word for piece in re.split(gap, text) if (word := piece.rstrip(","))]
