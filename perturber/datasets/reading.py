"""From what `--images` names to a data set."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from torch.utils.data import Dataset

from perturber import meshes
from perturber.datasets.coco import NOT_MAP, entries_of_coco
from perturber.datasets.columns import is_file_name
from perturber.datasets.dataset import DataSet
from perturber.datasets.entries import Entry
from perturber.datasets.folders import entries_in
from perturber.datasets.items import Item
from perturber.datasets.lists import entries_of
from perturber.datasets.stimuli import names_stimuli, stimulus_set
from perturber.datasets.torch_datasets import is_from_python, of_torch
from perturber.datasets.views import VIEWS
from perturber.errors import PerturberError, listed, note
from perturber.state import OBJECTS

Images: TypeAlias = str | os.PathLike[str] | Dataset[Any] | Sequence[Any]


def read_dataset(
    images: Images, labels: bool = True, mixed_folders: bool = True, for_training: bool = False
) -> DataSet:
    """A folder, a CSV list, a COCO file, one photo, a torch Dataset, or objects such as "dog,cat".

    Without `labels`, none is read. Without `mixed_folders`, a folder's meshes count only if it has
    no photos. Meshes are read now, and copied into the store.

    Stimuli are named as in "svrt-1:200". `for_training` they have seeds that no test has.
    """
    if not isinstance(images, str | os.PathLike):
        return of_torch(images, labels)
    if images == "":
        raise PerturberError(f"images must be the path of a folder or a list, not {images!r:.60}.")
    path = Path(os.path.expanduser(images))  # noqa: PTH111  It never raises.
    if os.path.isdir(path):  # noqa: PTH112
        entries = _of_folder(path, labels, mixed_folders)
    elif not os.path.exists(path) and names_stimuli(images):  # noqa: PTH110
        return stimulus_set(str(images), labels, for_training)
    elif not os.path.exists(path):  # noqa: PTH110
        entries = _built_in(path)
    elif is_file_name(path.name):
        entries = [Entry(path.name, "", path, path.suffix.lower() in meshes.KINDS)]
    elif path.suffix.lower() == ".json":
        entries = entries_of_coco(path, labels)
    else:
        entries = entries_of(path, labels)
    # A built-in object is its own label.
    is_labelled = labels and (any(e.label for e in entries) or not any(e.path for e in entries))
    loose = tuple(e.path for e in entries if is_labelled and e.path and not e.label)
    kept = (e for e in entries if not is_labelled or e.label or not e.path)
    items = tuple(item for e in kept for item in _items(e))
    notes = (NOT_MAP,) if any(item.annotation for item in items) else ()
    return DataSet(path, items, is_labelled, loose, notes)


def _of_folder(folder: Path, labels: bool, mixed: bool) -> Sequence[Entry]:
    if not (entries := entries_in(folder, labels)):
        raise PerturberError(f"There are no images in {folder}.")
    photos, shapes = ([e for e in entries if e.is_mesh == wanted] for wanted in (False, True))
    if not (photos and shapes):
        return entries
    both = f"{folder} has meshes, such as {shapes[0].name}, and photos, such as {photos[0].name}."
    if mixed:
        note(f"{both} Each mesh counts {len(VIEWS)} times, once for each view.")
        return entries
    note(f"{both} Only the photos count here.")
    return photos


def _built_in(path: Path) -> list[Entry]:
    if is_from_python(path):
        raise PerturberError(f"The photos came from {path} in Python, and are in no folder.")
    names = list(dict.fromkeys(name.strip().lower() for name in str(path).split(",")))
    if not set(names) <= set(OBJECTS):
        hint = f" The built-in objects are {listed(OBJECTS)}." * bool(set(names) & set(OBJECTS))
        raise PerturberError(f"There is no folder or list {path}.{hint}")
    note(f"There is no folder {path}, so this takes the built-in {listed(names)}.")
    return [Entry(name) for name in names]


def _items(entry: Entry) -> Iterator[Item]:
    shown = entry.name
    if entry.path and not entry.is_mesh:
        yield Item(entry.name, entry.label, entry.path, annotation=entry.annotation)
        return
    if entry.path:
        try:
            shown, notices = meshes.keep_path(entry.path)
        except PerturberError as error:
            yield Item(entry.name, entry.label, entry.path, problem=str(error))
            return
        for notice in notices:
            note(notice)
    for view in VIEWS:
        where = ", ".join(f"{name} {value:.3g}" for name, value in view.items())
        factors = (("object", shown), *((name, float(value)) for name, value in view.items()))
        yield Item(f"{entry.name} ({where})", entry.label, view=factors)
