"""Reads within a limit, and writes that leave whole files or none."""

import io
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from heatcore.io.errors import InputError

Source = str | Path | BinaryIO

_STAGING = ".staging-"
_ABANDONED_S = 6 * 3600  # nothing that still runs leaves its staging folder alone for so long


def source_name(source: Source) -> str:
    path = source if isinstance(source, str | Path) else getattr(source, "name", "The upload")
    return Path(path).name


def named_file(content: bytes, name: str) -> io.BytesIO:
    """Bytes that a reader can name in its messages."""
    file = io.BytesIO(content)
    file.name = name
    return file


def read_bytes(source: Source, most_bytes: int) -> bytes:
    try:
        if isinstance(source, str | Path):
            with Path(source).expanduser().open("rb") as file:
                return _within(file, source_name(source), most_bytes)
        return _within(source, source_name(source), most_bytes)
    except OSError as error:
        raise InputError(f"{source} cannot be read ({error.strerror}); check the path.") from error


def _within(file: BinaryIO, name: str, most_bytes: int) -> bytes:
    """A read sets aside as much memory as it may give, so a file's own size is asked for."""
    size = 0
    if file.seekable():
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
    if size > most_bytes or len(content := file.read((size or most_bytes) + 1)) > most_bytes:
        raise InputError(f"{name} is past the limit of {most_bytes // 10**6:,} MB; cut it down.")
    return content


def spare_inputs(out: Path, inputs: Iterable[Path | None]) -> None:
    paths = (path.expanduser() for path in inputs if path)
    if out.exists() and any(path.exists() and out.samefile(path) for path in paths):
        raise InputError(f"{out} is an input, and would be lost; write to another file.")


def write_files(folder: Path, files: Mapping[str, bytes] | Iterable[tuple[str, bytes]]) -> None:
    """All or none. A name may lead into a subfolder."""
    with staged(folder) as staging:
        for name, content in files.items() if isinstance(files, Mapping) else files:
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A place for files that move into `folder` together once all are whole.

    So a full disk, an error or an interrupt spares the earlier output.
    """
    new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(folder)
        with tempfile.TemporaryDirectory(dir=folder, prefix=_STAGING) as staging:
            yield Path(staging)
            _move_in(Path(staging), folder)
    except BaseException as error:
        with suppress(OSError):
            for each in new_folders:
                each.rmdir()
        if isinstance(error, OSError):
            raise InputError(
                f"{folder} cannot be written to ({error.strerror}); choose another folder."
            ) from error
        raise


def _move_in(staging: Path, folder: Path) -> None:
    names = [path.relative_to(staging) for path in sorted(staging.rglob("*")) if path.is_file()]
    for name in names:
        if (folder / name).is_dir():
            raise IsADirectoryError(0, f"{name} is a folder")
    with _uninterrupted():
        for parent in {name.parent for name in names}:
            (folder / parent).mkdir(parents=True, exist_ok=True)
        for name in names:
            (staging / name).replace(folder / name)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl+C and a request to end take effect afterwards. Only the main thread gets them."""
    held: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        number: signal.signal(number, lambda number, _: held.append(number))
        for number in (signal.SIGINT, signal.SIGTERM) * is_main
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in held:
            signal.raise_signal(each)


def _clear_abandoned(folder: Path) -> None:
    """What a killed process left behind."""
    for path in folder.glob(f"{_STAGING}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_S:
                shutil.rmtree(path)
