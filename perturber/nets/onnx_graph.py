"""A model as an ONNX graph. An architecture is exported once; any weights are bound to it later."""

import hashlib
import inspect
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor

from perturber.errors import PerturberError
from perturber.files import cache_dir, write_file
from perturber.nets import onnx_export
from perturber.nets.classifier import Classifier


def graph_of(model: Classifier, layers: Sequence[str]) -> bytes:
    """The serialised graph with this model's weights. It gives the logits, then those layers."""
    proto = _architecture(model)
    tensors = _tensors(model)
    for initialiser in proto.graph.initializer:
        if initialiser.name in tensors:
            values = tensors[initialiser.name].detach().cpu().numpy()
            initialiser.CopyFrom(onnx.numpy_helper.from_array(values, initialiser.name))
    # Every further output would keep the runtime from fusing a convolution with its ReLU.
    logits, *maps = proto.graph.output
    by_layer = dict(zip(model.taps, maps, strict=True))
    del proto.graph.output[:]
    proto.graph.output.extend([logits, *(by_layer[layer] for layer in layers)])
    return proto.SerializeToString()


def _tensors(model: Classifier) -> dict[str, Tensor]:
    return dict([*model.named_parameters("model"), *model.named_buffers("model")])


def _architecture(model: Classifier) -> onnx.ModelProto:
    path = cache_dir() / "graphs" / f"{_identity(model)}.onnx"
    with suppress(OSError, DecodeError):
        proto = onnx.load_model_from_string(path.read_bytes())
        if proto.graph.output and proto.opset_import:
            return proto
    proto = _export(model)
    tensors = _tensors(model)
    for initialiser in proto.graph.initializer:
        if initialiser.name in tensors:
            initialiser.ClearField("raw_data")
    with suppress(PerturberError):  # A cache that cannot be written costs only time.
        write_file(path, proto.SerializeToString())
    return proto


def _identity(model: Classifier) -> str:
    """Changes with the modules, the code behind them and the exporter, but not with the weights."""
    digest = hashlib.sha256(f"{torch.__version__} {model.taps} {model}".encode())
    sources = {inspect.getfile(type(module)) for module in model.modules()} | {onnx_export.__file__}
    for source in sorted(sources):
        digest.update(Path(source).read_bytes())
    return digest.hexdigest()[:32]


def _export(model: Classifier) -> onnx.ModelProto:
    """In a process of its own: the exporter patches torch while it runs, and keeps 300 MB after."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "graph.onnx"
        command = [sys.executable, "-P", "-m", onnx_export.__name__, str(path)]
        ended = subprocess.run(command, input=pickle.dumps(model), capture_output=True)
        if ended.returncode:
            last_words = ended.stderr.decode(errors="replace").strip().rpartition("\n")[-1]
            raise PerturberError(f"it cannot be exported ({last_words})")
        return onnx.load(path)
