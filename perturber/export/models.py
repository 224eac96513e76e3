"""A classifier as a file that needs no Perturber, with its labels and its preprocessing."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from perturber.disk.files import check_suffix, write_file
from perturber.disk.versions import as_record
from perturber.errors import PerturberError, first_line
from perturber.images import FRAME_SIZE
from perturber.nets.classifier import Classifier, as_batch
from perturber.nets.onnx.graphs import graph_of
from perturber.nets.onnx.sessions import INPUT, open_session
from perturber.nets.wrapped.inputs import Input, ProcessorInput
from perturber.nets.wrapped.model import WrappedModel
from perturber.nets.wrapped.wrap import copy_of

FORMAT, VERSION = "perturber-model", 1
SUFFIXES = (".pt", ".pth", ".safetensors", ".onnx")
_OUTPUT = "logits"


def export_model(model: Classifier, path: Path) -> Path:
    """Gives the path of the JSON file beside it, which says how to feed it and read it."""
    suffix = check_suffix(path, *SUFFIXES)
    if model.is_onnx:
        raise PerturberError(f"{model.name} is an ONNX file already.")
    if model.task.kind not in ("classes", "labels"):
        raise PerturberError(
            f"Only classifiers are exported, and {model.name} has the task {model.task.kind}."
        )
    about = _about_graph(model) if suffix == ".onnx" else _about_network(model)
    record = as_record(FORMAT, VERSION, {"labels": [*model.labels], **about})
    write_file(path, _graph(model, record) if suffix == ".onnx" else _weights(model, suffix))
    write_file(beside := path.with_name(f"{path.name}.json"), record.encode())
    return beside


def _weights(model: Classifier, suffix: str) -> bytes:
    """Under the network's own names. Nothing is folded into anything else."""
    network = model.network
    if isinstance(network, torch.nn.Sequential) and len(network) == 1:
        network = network[0] if isinstance(network[0], torch.jit.ScriptModule) else network
    tensors = {
        name: its.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, its in network.state_dict().items()
    }
    if suffix == ".safetensors":
        return safetensors.torch.save(tensors, {"format": "pt"})
    torch.save(tensors, data := io.BytesIO())
    return data.getvalue()


def _about_network(model: Classifier) -> dict[str, Any]:
    wrapped = model if isinstance(model, WrappedModel) else None
    mean, std = (
        tuple(float(f"{value:.7g}") for value in its.flatten().expand(3).tolist())
        for its in (model.mean, model.std)
    )
    fed = wrapped.fed if wrapped else Input.model_validate({"mean": mean, "std": std})
    count = 1 if wrapped and wrapped.is_grey else 3
    resized = fed.resized if isinstance(fed, ProcessorInput) else None
    gives = "probabilities" if wrapped and wrapped.gives_probabilities else "logits"
    return {
        "input": {
            "resize": [resized] * 2 if resized else [*fed.sides],
            "size": [*fed.sides],
            "interpolation": fed.interpolation,
            "channels": "grey" if count == 1 else fed.channel_order,
            "scale": fed.scale,
            "mean": fed.mean[:count],
            "std": fed.std[:count],
        },
        "output": {"gives": gives, **_rule(model, for_one_logit="above the threshold")},
    }


def _about_graph(model: Classifier) -> dict[str, Any]:
    """The graph takes a frame, and does all else itself."""
    return {
        "input": {
            "name": INPUT,
            "resize": [FRAME_SIZE] * 2,
            "size": [FRAME_SIZE] * 2,
            "interpolation": "bilinear",
            "channels": "rgb",
            "scale": 1,
            "mean": [0] * 3,
            "std": [1] * 3,
        },
        "output": {"name": _OUTPUT, "gives": "logits", **_rule(model, for_one_logit="the largest")},
    }


def _rule(model: Classifier, for_one_logit: str) -> dict[str, Any]:
    threshold = model.threshold if isinstance(model, WrappedModel) else None
    answer = "each above the threshold" if model.task.kind == "labels" else for_one_logit
    if threshold is None or answer == "the largest":
        return {"answer": "the largest"}
    return {"answer": answer, "threshold": threshold}


def _graph(model: Classifier, record: str) -> bytes:
    """A cached graph may be of code that has since changed, so it is checked against torch."""
    model = model if model.device.type == "cpu" else copy_of(model).cpu()
    noise = np.random.default_rng(0).integers(0, 256, (FRAME_SIZE, FRAME_SIZE, 3), np.uint8)
    with torch.no_grad():
        wanted = model(torch.from_numpy(as_batch(noise))).numpy()
    for afresh in (False, True):
        try:
            graph = _plain(graph_of(model, (), afresh), json.dumps(json.loads(record)))
            (found,) = open_session(graph, threads=1).run(None, {INPUT: as_batch(noise)})
        except Exception as error:  # The exporter and the runtime have many errors of their own.
            raise PerturberError(f"{model.name} has no ONNX form: {first_line(error)}.") from None
        if np.allclose(found, wanted, rtol=0, atol=1e-3 * abs(wanted).max()):
            return graph
    raise PerturberError(f"{model.name} has no ONNX form: its exported graph gives other results.")


def _plain(graph: bytes, record: str) -> bytes:
    """Without what only reads layers, and without the exporter's notes of this machine's paths."""
    import onnx
    from onnxscript import ir
    from onnxscript.ir.passes import common

    made = ir.from_proto(onnx.load_model_from_string(graph))
    common.RemoveUnusedNodesPass()(made)
    common.ClearMetadataAndDocStringPass()(made)
    for value in (value for node in made.graph for value in node.outputs):
        if value.name == _OUTPUT:
            value.name = f"{_OUTPUT}.inner"
    made.graph.outputs[0].name = _OUTPUT
    made.metadata_props["perturber"] = record
    return ir.to_proto(made).SerializeToString()
