"""A study's folder. See docs/formats.md."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from perturber.disk.files import check_empty, write_file
from perturber.disk.versions import as_record
from perturber.errors import PerturberError, first_line
from perturber.studies.tables import as_table_file

FORMAT = "perturber-study"
VERSION = 1
RUNS = "runs"  # Where a study that resumes keeps its work.
_LOCK = ".lock"


@contextmanager
def claimed(folder: Path, resumed: str | None = None) -> Iterator[Path]:
    """Holds a new or empty folder for one study, and removes what it made if nothing is written.

    `resumed` names a study that may also take up a folder in which it has worked before.
    """
    _check_free(folder, resumed)
    try:
        made = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise PerturberError(f"Another study or sweep is writing to {folder} now.") from None
    except OSError as error:
        raise PerturberError(f"Cannot write to {folder}: {first_line(error)}.") from None
    try:
        with lock:
            _check_free(folder, resumed)  # Another study may have just ended there.
            yield folder
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink(missing_ok=True)
            for path in made:
                path.rmdir()


def _check_free(folder: Path, resumed: str | None) -> None:
    if not (resumed and any(folder.glob(f"{RUNS}/{resumed}-*/run.json"))):
        check_empty(folder)


def write_study(
    folder: Path,
    files: Mapping[str, bytes | pd.DataFrame],
    record: Mapping[str, Any],
    resumed: str | None = None,
) -> None:
    """All of the files or none, so that a full disk leaves nothing in the way of the next try."""
    _check_free(folder, resumed)
    files = {**files, "study.json": as_record(FORMAT, VERSION, record).encode()}
    try:
        for name, data in files.items():
            write_file(folder / name, data if isinstance(data, bytes) else as_table_file(data))
    except BaseException:
        for name in files:
            with suppress(OSError):
                (folder / name).unlink()
        raise
