"""Perturb a 3D scene and watch image classifiers respond.

Only the names in `__all__` are public. They load on first use, since torch takes seconds to import.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
__all__ = [
    "PerturbedDataset",
    "PerturberError",
    "RandomPerturbation",
    "State",
    "activations",
    "analyse",
    "attack",
    "attribute",
    "evaluate",
    "experiment",
    "explain_neuron",
    "export_dataset",
    "export_figure",
    "export_sweep",
    "finetune",
    "list_models",
    "load_frame",
    "load_model",
    "perturbation",
    "predict",
    "render",
    "save_frame",
    "scan",
    "serve",
    "study",
    "sweep",
    "visualise",
    "wrap",
]

# Both libraries read these on import, and would otherwise report usage to their makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from perturber.errors import PerturberError
    from perturber.library.attacking import attack
    from perturber.library.evaluating import evaluate
    from perturber.library.explaining import activations, attribute, visualise
    from perturber.library.exporting import export_dataset, export_figure, export_sweep
    from perturber.library.finetuning import finetune
    from perturber.library.frames import load_frame, render, save_frame
    from perturber.library.neurons import explain_neuron
    from perturber.library.perturbed import PerturbedDataset
    from perturber.library.predicting import list_models, predict
    from perturber.library.transform import RandomPerturbation
    from perturber.nets.loading.by_name import load_model
    from perturber.nets.wrapped.wrap import wrap
    from perturber.people.analysis import analyse
    from perturber.people.building import experiment
    from perturber.perturb.plugins import perturbation
    from perturber.state import State
    from perturber.studies.running import study
    from perturber.studies.scan.running import scan
    from perturber.studies.sweep.running import sweep
    from perturber.ui.server.playground import serve

_HOMES = {
    "PerturbedDataset": "library.perturbed",
    "PerturberError": "errors",
    "RandomPerturbation": "library.transform",
    "State": "state",
    "activations": "library.explaining",
    "analyse": "people.analysis",
    "attack": "library.attacking",
    "attribute": "library.explaining",
    "evaluate": "library.evaluating",
    "experiment": "people.building",
    "explain_neuron": "library.neurons",
    "export_dataset": "library.exporting",
    "export_figure": "library.exporting",
    "export_sweep": "library.exporting",
    "finetune": "library.finetuning",
    "list_models": "library.predicting",
    "load_frame": "library.frames",
    "load_model": "nets.loading.by_name",
    "perturbation": "perturb.plugins",
    "predict": "library.predicting",
    "render": "library.frames",
    "save_frame": "library.frames",
    "scan": "studies.scan.running",
    "serve": "ui.server.playground",
    "study": "studies.running",
    "sweep": "studies.sweep.running",
    "visualise": "library.explaining",
    "wrap": "nets.wrapped.wrap",
}


if not TYPE_CHECKING:  # Or a type checker would take any mistyped name for Any.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'perturber' has no attribute {name!r}")
        return getattr(import_module(f"perturber.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
