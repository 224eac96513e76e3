"""A program that writes an 8-bit copy of a graph, and prints how the two compare.

It runs apart and without torch: the quantiser holds the GIL for seconds, and sets up logging.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import quantization

from perturber.nets.onnx.sessions import INPUT, open_session, session_options

_QUANTISED = ["Conv", "Relu", "MaxPool", "Concat", "Add"]


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, batches: np.ndarray) -> None:
        self._feeds = ({INPUT: batch} for batch in batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _quantise(exact: Path, batches: np.ndarray, quick: Path) -> None:
    # Batch normalisation must be folded into the convolutions first.
    options, folded = session_options(threads=1), quick.with_name("folded.onnx")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(exact, options, ["CPUExecutionProvider"])
    quantization.quantize_static(
        folded,
        quick,
        _Calibration(batches),
        op_types_to_quantize=_QUANTISED,
        per_channel=True,
        reduce_range=True,  # Without VNNI, an x86's sums of full 8-bit products overflow.
        activation_type=quantization.QuantType.QUInt8,
    )


def _trial(graph: Path, batches: np.ndarray) -> tuple[float, list[list[np.ndarray]]]:
    """In the thread's own time, which other work on the machine hardly changes."""
    session = open_session(graph.read_bytes(), threads=1)
    session.run(None, {INPUT: batches[0]})
    started = time.thread_time()
    outputs = [session.run(None, {INPUT: batch}) for batch in batches]
    return max(time.thread_time() - started, 1e-9), outputs  # Windows' clock ticks in 16 ms.


def _main() -> None:
    graph, frames, copy = map(Path, sys.argv[1:])
    batches = np.load(frames)[:, None]
    _quantise(graph, batches, copy)
    (slow, exact), (quick, rough) = _trial(graph, batches), _trial(copy, batches)
    likeness = [
        np.corrcoef(one.ravel(), other.ravel())[0, 1]
        for outputs in zip(exact, rough, strict=True)
        for one, other in zip(*outputs, strict=True)
    ]
    print(json.dumps({"time": quick / slow, "likeness": float(np.min(likeness))}))


if __name__ == "__main__":
    _main()
