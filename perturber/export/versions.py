"""The check that every stored format makes of its version."""

from perturber.errors import PerturberError


def check_version(found: object, newest: int, what: str) -> None:
    if str(found) in {str(version) for version in range(1, newest + 1)}:
        return
    if str(found).isdecimal() and str(found).strip("0"):
        raise PerturberError(f"{what} comes from a newer Perturber. Upgrade to open it.")
    raise PerturberError(f"{what} is damaged: it has no valid format version.")
