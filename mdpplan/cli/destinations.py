"""Where results go. No destination is ever one of the inputs, and no two inputs share one."""

import os
import posixpath
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from mdpplan.errors import UsageError
from mdpplan.formats.text.files import replacing
from mdpplan.output.render import FORMATS
from mdpplan.output.report import Style

Pieces = Iterable[str | bytes]


def stems(files: Sequence[str]) -> list[str]:
    """A different NAME for each input: its own if that is enough, else with its folders, its suffix, or a number."""

    def stem(path: str) -> str:
        return posixpath.splitext(path.removesuffix(".gz"))[0]

    paths = [_under_one_root("stdin" if file == "-" else file) for file in files]
    names = [stem(posixpath.basename(path)) for path in paths]
    for longer in stem, str:
        clashing: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            clashing.setdefault(name.casefold(), []).append(place)
        for places in (places for places in clashing.values() if len(places) > 1):
            shared = posixpath.commonpath([posixpath.dirname(paths[place]) for place in places])
            for place in places:
                names[place] = longer(paths[place].removeprefix(shared).lstrip("/")).replace("/", "-")
    taken, seen = {name.casefold() for name in names}, Counter[str]()
    for place, name in enumerate(names):
        seen[name.casefold()] += 1
        while seen[name.casefold()] > 1 and names[place].casefold() in taken:
            names[place] += f"-{seen[name.casefold()]}"
        taken.add(names[place].casefold())
    return names


def _under_one_root(path: str) -> str:
    """The absolute path with forward slashes. A Windows drive becomes a folder, so that any two share a root."""
    drive, rest = os.path.splitdrive(os.path.abspath(path))
    return "/" + (drive.removesuffix(":") + rest).replace(os.path.sep, "/").lstrip("/")


def files_for(stem: str, style: Style, parts: Sequence[str]) -> dict[str, str | None]:
    """The files that --output-dir gets for one input, and which bare part each holds, if not the whole report."""
    if style.format != "text" or not parts:
        return {f"{stem}{'.' + style.only if style.only else ''}.{FORMATS[style.format].suffix}": None}
    return {
        f"{stem}.{part}.txt": None if part == "report" else part for part in ([style.only] if style.only else parts)
    }


def protect(inputs: Iterable[str], outputs: Iterable[str | None]) -> None:
    targets = [path for path in outputs if path and path != "-"]
    if len(set(map(os.path.abspath, targets))) < len(targets):
        raise UsageError("two outputs have the same name: give each its own")
    if existing := [path for path in targets if os.path.isfile(path)]:
        read = {_identity(0 if path == "-" else path) for path in inputs if path == "-" or os.path.isfile(path)}
        for path in existing:
            if _identity(path) in read:
                raise UsageError(f"{path} is an input, and will not be replaced: write somewhere else")


def _identity(file: str | int) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_dev, status.st_ino


def write_files(contents: dict[str, Pieces]) -> None:
    """All the files take their places only once all are written."""
    with ExitStack() as drafts:
        for path, pieces in contents.items():
            stream = drafts.enter_context(replacing(path))
            write(stream, pieces)
            stream.flush()


def write(stream: BinaryIO, pieces: Pieces) -> None:
    for piece in pieces:
        stream.write(piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece)


@contextmanager
def output_stream(path: str | None) -> Iterator[BinaryIO]:
    if path and path != "-":
        with replacing(path) as stream:
            yield stream
    else:
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:  # buffered, even under PYTHONUNBUFFERED
            yield stream
