"""The one screen, and what its scripts need to know."""

from dash import Dash, Input, dcc, html

from perturber.attacks.frame_attack import DEFAULT_EPS
from perturber.disk.files import MAX_FILE_BYTES, SHIPPED
from perturber.disk.listing import IMAGE_SUFFIXES
from perturber.explain import groups
from perturber.labels import imagenet
from perturber.state import FACTORS, SUBJECT_FACTORS
from perturber.ui.handlers.opening import default_state
from perturber.ui.handlers.scenarios import described_scenarios, own_by_name, scenario_routes
from perturber.ui.layout import evidence, factors, header, keys, models, neuron, photos, scene
from perturber.ui.layout import scenarios as guided
from perturber.ui.messages.http import Config, FactorInfo, Start
from perturber.ui.models.pool import ModelPool
from perturber.ui.photos.photo_set import GIVEN
from perturber.ui.photos.wording import factor_title


def install(dash: Dash, pool: ModelPool, start: Start) -> None:
    config = Config(
        start=start,
        defaults=default_state(),
        factors={
            name: FactorInfo.checked(
                vars(factor) | {"kind": type(factor).__name__.lower(), "title": factor_title(name)}
            )
            for name, factor in FACTORS.items()
        },
        subject_factors=SUBJECT_FACTORS,
        models=pool.offered,
        groups=[*groups.computed(), *groups.published()],
        own_labels=pool.own_labels(),
        # As Dash's components, these would hold up the first frame by half a second.
        classes={title: "" for title, _ in imagenet.GROUPS.values()}
        | {label: ", ".join(imagenet.names(n)[1:-1]) for n, label in enumerate(imagenet.labels())},
        has_photo_folder=pool.photo_indexer is not None,
        given_set=GIVEN if pool.photo_sets.has_given else None,
        has_scan=pool.scan is not None,
        image_suffixes=IMAGE_SUFFIXES,
        eps=DEFAULT_EPS,
        max_file_bytes=MAX_FILE_BYTES,
        scenarios=described_scenarios(pool),
    )
    dash.server.include_router(scenario_routes(pool))
    dash.index_string = dash.index_string.replace("</body>", f"{_preloads()}</body>")
    dash.layout = html.Div(
        [
            header.panel(),
            guided.bar(),
            photos.bar(),
            html.Main(
                [
                    scene.panel(),
                    evidence.panel(pool.scan is not None),
                    models.panel(pool.offered.values()),
                ],
                id="stage",
            ),
            factors.panel(),
            *neuron.dialogs(),
            guided.gallery(list(own_by_name(pool))),
            guided.saving(),
            keys.panel(),
            html.Div(id="notices", role="alert"),
            html.Div(id="tip", role="tooltip"),
            html.Div(id="speech", role="status"),
            dcc.Store(id="config", data=config.as_json()),
        ],
        id="page",
    )
    dash.clientside_callback(
        "config => { import('./assets/main.js').then(main => main.start(config)); }",
        Input("config", "data"),
    )


def _preloads() -> str:
    """The browser fetches the modules while Dash lays the page out, and not in rounds after it."""
    modules = (path.relative_to(SHIPPED) for path in sorted(SHIPPED.glob("assets/**/*.js")))
    return "".join(
        f'<link rel="modulepreload" href="{path.as_posix()}">'
        for path in modules
        if "experiment" not in path.parts
    )
