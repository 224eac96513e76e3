"""Giving each operation of a forward pass a rule's backward pass, in place of its gradient.

It watches functions, not modules, so it sees a residual `+` and each use of a shared ReLU.
Whatever is linear between two activations counts as one layer: a convolution, its batch
normalisation and the shortcut that is added to it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from perturber.explain.attribution.rules import Relevance, Rule
from perturber.explain.attribution.terms import Term
from perturber.nets.wrapped.preactivations import stamp

Backward = Callable[[Tensor], Sequence[Tensor]]
_WEIGHTED = {"conv1d", "conv2d", "linear"}
_AVERAGES = {"avg_pool2d", "adaptive_avg_pool2d", "mean", "sum"}


class Ruled(torch.autograd.Function):
    """Leaves `output` as it is, and sends its signal to `sources` by way of `backward`."""

    @staticmethod
    def forward(context: Any, output: Tensor, backward: Backward, *sources: Tensor) -> Tensor:
        context.rule, context.count = backward, len(sources)
        context.mark_dirty(output)
        context.set_materialize_grads(False)
        return output

    @staticmethod
    def backward(context: Any, signal: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, None, *([None] * context.count if signal is None else context.rule(signal))


def unchanged(signal: Tensor) -> list[Tensor]:
    return [signal]


class Rewriting(TorchFunctionMode):
    """It holds on this thread alone. Only tensors that come from the image may need a gradient.

    If `negated`, the signal goes back as if the weights of the last layer had the other sign.
    """

    def __init__(self, rule: Rule, negated: bool = False) -> None:
        super().__init__()
        self.watching, self._rule, self._is_to_negate = False, rule, negated
        # Each output is kept too, so that no other tensor takes its id.
        self._layers: dict[tuple[int, int], tuple[Tensor, list[Term]]] = {}

    def __exit__(self, *error: Any) -> None:
        # Their graph refers back to this object, in a cycle that Python's collector cannot see.
        self._layers.clear()
        super().__exit__(*error)

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs, rule = getattr(function, "__name__", "").strip("_"), kwargs or {}, self._rule
        if self.watching and name in ("cat", "concat", "concatenate"):
            return self._joined(function, *args, **kwargs)
        live = [value for value in (*args, *kwargs.values()) if _is_live(value)]
        run = partial(function, *args, **kwargs)
        if not (self.watching and live):
            return run()
        first_alone = len(live) == 1 and bool(args) and live[0] is args[0]
        if first_alone and name in rule.activations:
            return _ruled(run, [args[0].clone()], lambda signal: [rule.activation(signal)])
        if first_alone and name == "local_response_norm":
            return _ruled(run, [args[0].clone()], unchanged)
        if first_alone and name in _AVERAGES:
            term = Term.of(args[0])._replace(apply=lambda x, _: function(x, *args[1:], **kwargs))
            return _shared_out(run, [term], rule.average)
        if first_alone and name in _WEIGHTED:
            terms = [_weighted(function, *args, **kwargs)]
        elif first_alone and name == "batch_norm":
            terms = self._normalised(*args, **kwargs)
        else:
            terms = self._arithmetic(name, *args) if len(args) == 2 and not kwargs else []
        if not terms:
            return run()
        if isinstance(rule, Relevance) and _normalises_pixels(terms):
            return _ruled(run, [terms[0].source], unchanged)
        output = _shared_out(run, terms, self._linear)
        self._layers[stamp(output)] = output, terms
        return output

    def _linear(self, terms: list[Term], output: Tensor, signal: Tensor) -> Sequence[Tensor]:
        if self._is_to_negate and signal.any() and not all(t.is_only_input(terms) for t in terms):
            self._is_to_negate = False
            terms, output = [term._replace(weight=-term.weight) for term in terms], -output
        return self._rule.linear(terms, output, signal)

    def _joined(
        self, join: Callable[..., Tensor], tensors: Any, *args: Any, **named: Any
    ) -> Tensor:
        """A normalisation may follow, as in DenseNet, and belongs with the layers joined here."""
        output, axis = join(tensors, *args, **named), next(iter([*args, *named.values()]), 0)
        if axis % output.ndim == 1 and any(stamp(part) in self._layers for part in tensors):
            ends = pairwise(accumulate((part.shape[1] for part in tensors), initial=0))
            self._layers[stamp(output)] = (
                output,
                [
                    term.placed(range(*its))
                    for part, its in zip(tensors, ends, strict=True)
                    for term in (self._terms_of(part) if _is_live(part) else ())
                ],
            )
        return output

    def _terms_of(self, tensor: Tensor) -> list[Term]:
        layer = self._layers.get(stamp(tensor))
        return layer[1] if layer else [Term.of(tensor)]

    def _scaled(self, tensor: Tensor, gain: Tensor | float) -> list[Term]:
        gain = torch.as_tensor(gain).to(tensor)
        gain = gain[(None,) * (tensor.ndim - gain.ndim)]
        terms = [term.scaled(gain) for term in self._terms_of(tensor)]
        if gain.ndim > tensor.ndim or any(term is None for term in terms):
            return [Term.of(tensor)._replace(weight=gain)]
        return [term for term in terms if term]

    def _normalised(
        self,
        x: Tensor,
        _mean: Tensor | None,
        variance: Tensor | None,
        *others: Any,
        weight: Tensor | None = None,
        training: bool = False,
        eps: float = 1e-5,
        **_: Any,
    ) -> list[Term]:
        if training or variance is None or others:
            return []  # With the batch's own statistics it is not linear.
        gain = (1 if weight is None else weight) / (variance + eps).sqrt()
        return self._scaled(x, gain.reshape(1, -1, *[1] * (x.ndim - 2)))

    def _arithmetic(self, name: str, left: Any, right: Any) -> list[Term]:
        """A constant that is added is a bias. A product of two live tensors is not linear."""
        if name in ("add", "sub"):
            terms = self._terms_of(left) if _is_live(left) else []
            if _is_live(right):
                return terms + self._scaled(right, 1 if name == "add" else -1)
            return terms
        if name == "mul" and _is_live(left) != _is_live(right):
            return self._scaled(left, right) if _is_live(left) else self._scaled(right, left)
        if name == "div" and not _is_live(right):
            return self._scaled(left, 1 / right)
        return []


def _is_live(value: Any) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _normalises_pixels(layer: list[Term]) -> bool:
    """Whether it only shifts or scales the image, as in a network that does that for itself."""
    waiting: list[Any] = [layer[0].source.grad_fn]
    while waiting and getattr(waiting[-1], "rule", unchanged) is unchanged:
        waiting += [earlier for earlier, _ in waiting.pop().next_functions if earlier]
    return not waiting and len(layer) == 1 and layer[0].is_only_input(layer)


def _weighted(
    function: Callable[..., Tensor],
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *settings: Any,
    **named: Any,
) -> Term:
    return Term(input.clone(), weight, lambda x, w: function(x, w, None, *settings, **named))


def _ruled(run: Callable[[], Tensor], sources: list[Tensor], backward: Backward) -> Tensor:
    with torch.no_grad():
        output = run()
    return Ruled.apply(output, backward, *sources)


def _shared_out(
    run: Callable[[], Tensor],
    terms: list[Term],
    share: Callable[[list[Term], Tensor, Tensor], Sequence[Tensor]],
) -> Tensor:
    with torch.no_grad():
        output = run()
        kept = output.clone()
    # Autograd takes no new history for a view that was made without it.
    output = output if output.requires_grad else output.detach()
    return Ruled.apply(output, partial(share, terms, kept), *(term.source for term in terms))
