"""How well networks recognise the built-in objects: `python -m scenes.recognition MODEL...`.

A MODEL is one of Perturber's, or `timm/NAME` for a network that the objects were not made for.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import timm
import torch
from torchvision.transforms import Normalize

from perturber import State, load_model, render
from perturber.nets.classifier import as_batch
from perturber.study.tracking import CLASSES
from perturber.study.views import VIEWS

Network = Callable[[torch.Tensor], torch.Tensor]


class Recognition(NamedTuple):
    probability: float  # Of the object's classes together, in its default view.
    views: int  # In how many of the 28 the top class is one of them.


def recognition(network: Network, name: str) -> Recognition:
    frames = np.array([render(State(object=name, **view)) for view in ({}, *VIEWS)])
    with torch.no_grad():
        default, *others = network(torch.from_numpy(as_batch(frames))).softmax(dim=1)
    views = sum(int(row.argmax()) in CLASSES[name] for row in others)
    return Recognition(float(default[CLASSES[name]].sum()), views)


def _network(name: str) -> Network:
    if not name.startswith("timm/"):
        return load_model(name)
    network = timm.create_model(name.removeprefix("timm/"), pretrained=True).eval()
    settings = timm.data.resolve_model_data_config(network)
    return torch.nn.Sequential(Normalize(settings["mean"], settings["std"]), network)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scenes.recognition", description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    for model in parser.parse_args().models:
        network = _network(model)
        for name in CLASSES:
            probability, views = recognition(network, name)
            print(f"{model:24} {name:10} {probability:.2f}  {views} of {len(VIEWS)} views")


if __name__ == "__main__":
    main()
