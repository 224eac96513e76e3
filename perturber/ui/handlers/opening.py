"""What the page starts with, and what a link or a dropped file makes it show."""

from perturber.disk import store
from perturber.errors import PerturberError, listed
from perturber.explain.features import check_neuron
from perturber.explain.groups import group_for
from perturber.export.frames import (
    PNG_SIGNATURE,
    NotASavedFrame,
    SavedFrame,
    decode_frame,
    encode_frame,
)
from perturber.export.links import decode_link
from perturber.export.state_files import parse_state
from perturber.nets.loading import weights
from perturber.nets.loading.by_name import known_models
from perturber.nets.loading.catalogue import bases
from perturber.perturb.plugins.fingerprints import changes_since
from perturber.scene.raster import has_pytorch3d, pytorch3d_device
from perturber.state import (
    DEFAULT,
    FACTORS,
    State,
    keep_image,
    looks_like_a_path,
    unusable_plugins,
    without_plugins,
)
from perturber.ui.messages.http import OpenedFrame, OpenedPhoto, Start
from perturber.ui.models.pool import ModelPool
from perturber.ui.view import Row, View

_OF_CONTOURS = ("resnet18-contours", "local-contours")


def default_state() -> State:
    on_gpu = has_pytorch3d() and pytorch3d_device() == "cuda"
    return DEFAULT.replace(renderer="pytorch3d" if on_gpu else "builtin")


def first_screen(
    pool: ModelPool, asked: list[str], frame: SavedFrame | None, loads: bool = True
) -> Start:
    """Models that were asked for must load. Of the others, those that do are taken.

    Unless it `loads` those others, it takes them on trust. It may run in the pool's loader, so it
    must not wait for that.
    """
    notices: list[str] = []
    its_own = [*filter(None, _rows_of(frame, pool, notices))] if frame and not asked else []
    chosen = [*asked, *(row.model for row in its_own)]
    missing: set[str] = set()
    for name in asked:
        pool.model(name)
    while len(chosen) < 2:
        candidates = [n for n in _partners(pool, chosen) if pool.info(n).base not in missing]
        if not candidates and not chosen:
            raise PerturberError(" ".join(notices))
        name = candidates[0] if candidates else chosen[0]
        try:
            if loads:
                pool.model(name)
            chosen.append(name)
        except PerturberError as error:
            missing.add(pool.info(name).base)
            notices.append(str(error))
    if missing and not (asked or its_own):
        notices[-1] += f" Showing {pool.title(chosen[0])} meanwhile."
    saved = store.put(encode_frame(frame)) if frame and frame.difference() else None
    first, second = [*its_own, *(Row(model=name) for name in chosen[len(its_own) :])][:2]
    view = View(rows=(first, second), saved=saved)
    state = frame.state if frame else default_state()
    return Start(state=state, view=with_groups(view, state, pool), notices=notices)


def with_groups(view: View, state: State, pool: ModelPool) -> View:
    """A row that names neither a layer nor channels shows the neurons of the scene's object."""
    rows = []
    for row in view.rows:
        if not (row.layer or row.channels) and (
            group := group_for(pool.info(row.model).base, state.object)
        ):
            row = row.model_copy(update={"layer": group.layer, "channels": group.channels})
        rows.append(row)
    return view.model_copy(update={"rows": tuple(rows)})


def _partners(pool: ModelPool, chosen: list[str]) -> list[str]:
    """What to show next, best first: a model's own relatives, then the other bases."""
    own = [pool.info(name).base for name in chosen]
    # A base that ships no variants is not downloaded unless it is asked for.
    usual = [m.base for m in known_models().values() if m.steps or weights.find(bases()[m.base])]
    usual = [name for name in usual if bases()[name].hub or bases()[name].mirror]
    of_contours = _OF_CONTOURS if {*chosen} & {*_OF_CONTOURS} else ()
    robust = [f"{base}-adversarial{version}" for base in own for version in ("-v2", "")]
    names = [*of_contours, *own, *robust, *usual]
    return [name for name in names if name in pool.offered and name not in chosen]


def follow_link(text: str, pool: ModelPool, start: Start) -> Start:
    """A link from another machine opens as far as it can here, and says what it left out."""
    state, fields, same_scenes, plugins = decode_link(text)
    pool.photo_sets.recover(state)
    view, notices = start.view.with_link_fields(fields), []
    if not same_scenes:
        notices.append(
            "This link was made with another version of the scenes, and may look different."
        )
    if view.saved and not store.has(view.saved):
        view = view.model_copy(update={"saved": None})
    rows = list(view.rows)
    is_loading = any(row.model in pool.loading for row in rows)
    replacements: dict[str, list[str]] = {}  # By the reason, so that each is given once.
    for place, row in enumerate(rows):
        try:
            pool.check_not_missing(row.model)
            if is_loading or (pool.opening and not pool.opening.start.done()):
                continue  # Checking would keep the page waiting for the loader.
            row = pool.loader.submit(_with_readable_prompts, row, pool, notices).result()
            rows[place] = _with_known_neurons(row, pool, notices)
        except PerturberError as error:
            rows[place] = start.view.rows[place]
            replacements.setdefault(str(error), []).append(rows[place].model)
    notices += [f"{why} Showing {listed(names)} instead." for why, names in replacements.items()]
    if not view.saved:
        notices += changes_since(plugins)
        state = _as_far_as_possible(state, notices)
    return Start(state=state, view=view.model_copy(update={"rows": tuple(rows)}), notices=notices)


def _with_known_neurons(row: Row, pool: ModelPool, notices: list[str]) -> Row:
    model = pool.loader.submit(pool.model, row.model).result()
    try:
        if row.layer:
            model.check_layer(row.layer)
        if row.channels:
            check_neuron(model, row.layer or model.usual_layer, max(row.channels))
    except PerturberError as error:
        notices.append(f"{error} Showing the usual neurons.")
        return Row(model=row.model, prompts=row.prompts)
    return row


def _with_readable_prompts(row: Row, pool: ModelPool, notices: list[str]) -> Row:
    pool.kind(row.model)  # A model that does not load is no fault of its prompts.
    try:
        task = pool.prompted_task(row.model, row.prompts)
    except PerturberError as error:
        notices.append(f"{error} Showing other prompts.")
        task = None
    return row if task else row.model_copy(update={"prompts": ()})


def _as_far_as_possible(state: State, notices: list[str]) -> State:
    if unusable := unusable_plugins(state):
        notices.append(f"This link is shown without {listed(unusable)}.")
        state = without_plugins(state, unusable)
    changes = {}
    for name, value in state:
        if store.is_reference(value) and not store.has(value):
            changes[name] = getattr(DEFAULT, name)
            notices.append(
                f"This link's {FACTORS[name].label.lower()} ({store.describe(value)}) is not on "
                "this machine, so it is left out. An exported frame would carry the pixels."
            )
    if state.renderer == "pytorch3d" and not has_pytorch3d():
        changes["renderer"] = "builtin"
        notices.append(
            "This link uses PyTorch3D, which is not installed: using the builtin renderer."
        )
    return state.replace(**changes)


def _rows_of(frame: SavedFrame, pool: ModelPool, notices: list[str]) -> list[Row | None]:
    """Only what the menus offer, since any other name may be a path to code."""
    rows: list[Row | None] = []
    for name in frame.models[:2]:
        try:
            pool.check_not_missing(name)
            pool.offered_model(name)
            row = Row.checked({"model": name, "prompts": frame.prompts})
            rows.append(_with_readable_prompts(row, pool, notices))
        except PerturberError as error:
            rows.append(None)
            if (notice := f"One of this frame's models is not shown. {error}") not in notices:
                notices.append(notice)
    return rows


def open_file(data: bytes, name: str, pool: ModelPool) -> OpenedFrame | OpenedPhoto:
    """A saved frame or a state file gives a state. Any other image becomes the photo."""
    if name.lower().endswith(".json") and not data.startswith(PNG_SIGNATURE):
        values = parse_state(data, name)
        for factor, value in values.items():
            if looks_like_a_path(factor, value):
                raise PerturberError(
                    f"{name} names a file for {factor}, and the page cannot open files by their "
                    f"path. Start Perturber with --state {name} instead."
                )
        return OpenedFrame(state=State.from_references(values), rows=[], notices=[])
    try:
        frame = decode_frame(data, name)
    except NotASavedFrame as reason:
        # Only a PNG may have been meant as a saved frame.
        cause = f"{reason.cause} It" if data.startswith(PNG_SIGNATURE) else name
        return OpenedPhoto(photo=keep_image(data, name), notice=f"{cause} is now the photo.")
    saved = store.put(data, name) if frame.difference() else None
    notices: list[str] = []
    rows = pool.loader.submit(_rows_of, frame, pool, notices).result() if frame.models else []
    return OpenedFrame(state=frame.state, saved=saved, rows=rows, notices=notices)
