"""What users are told: the one error that they are meant to see, and notes."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial

_SHORTEST_START = 4  # Fewer letters begin too many words.


class PerturberError(ValueError):
    """Bad input or a missing resource. The message is one line, and is shown as it is."""


def note(message: str) -> None:
    """Unless logging is set up, this goes to standard error, from every command and script."""
    logging.getLogger("perturber").warning("Note: %s", message)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """The notes of this block, for a record. They are still shown."""
    notes: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        notes.append(record.getMessage().removeprefix("Note: "))
        return True

    log = logging.getLogger("perturber")
    log.addFilter(keep)
    try:
        yield notes
    finally:
        log.removeFilter(keep)


def listed(words: Sequence[str], last: str = "and") -> str:
    """As in a sentence: "a, b and c"."""
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the known word that `word` begins or is near to, or else nothing."""
    by_lower_case = {name.lower(): name for name in known}
    spelt_like = partial(get_close_matches, word.lower(), by_lower_case, n=1)
    # By spelling alone, resnet-50 would be nearer to resnet18 than to resnet50-standard.
    start = word.lower().replace("-", "")
    begun = [name for name in by_lower_case if name.replace("-", "").startswith(start)]
    completions = sorted(begun, key=len) if len(start) >= _SHORTEST_START else []
    nearest = spelt_like(cutoff=0.9) or completions or spelt_like(cutoff=0.5)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def first_line(error: BaseException) -> str:
    """What a library's exception says, short enough to quote in a message of ours."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0].rstrip(".")
