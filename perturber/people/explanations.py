"""Do explanations help people? The two tests of Borowski 2022."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from random import Random
from typing import Any, ClassVar

import torch
from pydantic import Field

from perturber.errors import PerturberError, listed, note
from perturber.explain.features import Direction, check_neuron, parse_neuron
from perturber.explain.portrait import EXAMPLES, check_indexed
from perturber.images import FRAME_SIZE
from perturber.nets.classifier import Classifier
from perturber.nets.loading.given import load_one
from perturber.people.balancing import (
    balanced_orders,
    shuffled,
    whole_rounds,
    with_catches,
    with_even_sides,
)
from perturber.people.design import Block, Condition, Design, Kind, Trial
from perturber.people.neuron_pictures import Neuron, NeuronPictures, Photo, Unusable
from perturber.people.pictures import Pictures, id_of
from perturber.people.settings import Lists, Materials, Settings
from perturber.studies.records import provenance
from perturber.studies.study import Texts

VISUALISATIONS, NATURAL, NONE = CONDITIONS = ("visualisations", "natural", "none")
_INTROS = {
    VISUALISATIONS: "In this part, the examples are patterns that a computer made for the neuron.",
    NATURAL: "In this part, the examples are photos.",
    NONE: "In this part, most trials have no examples. Give your best guess.",
}
_MOST_UNUSABLE = 20
Pair = tuple[Photo, Photo]  # The right one first.
References = dict[Direction, list[Photo]]


@dataclass
class _Stock:
    """What one neuron has for its trials. No pair or batch of photos is given out twice."""

    neuron: Neuron
    pairs: list[Pair]
    batches: list[References]
    visualisations: References
    batches_taken: int = 0

    def take_references(self, condition: str) -> References:
        if condition == NATURAL:
            self.batches_taken += 1
            return self.batches[self.batches_taken - 1]
        return self.visualisations if condition == VISUALISATIONS else {}


class _ExplanationTest(Settings):
    images: Path
    model: Any = "inception-v1"
    neurons: Texts = None
    layers: Texts = None
    count: int = Field(12, ge=1, le=200)  # Of neurons, where none is named.
    conditions: Texts = None
    references: int = Field(EXAMPLES, ge=1, le=EXAMPLES)
    trials: int = Field(2, ge=1, le=20)  # For each neuron.
    practice: int = Field(2, ge=0, le=20)  # Before each block.
    participants: Lists = 6

    kind: ClassVar[Kind]
    question: ClassVar[str]
    instructions: ClassVar[tuple[str, ...]]
    directions: ClassVar[tuple[Direction, ...]]
    published: ClassVar[dict[str, float]]

    @abstractmethod
    def _pairs(self, source: NeuronPictures, neuron: Neuron, random: Random) -> list[Pair]: ...

    @abstractmethod
    def catch_pair(
        self, source: NeuronPictures, stock: _Stock, references: References, place: int
    ) -> tuple[Pair, References]:
        """For a catch trial: a pair whose right one is at that place among the references."""

    @abstractmethod
    def size_group(self, pair: Pair) -> str:
        """The pictures of a group get the same size in the page."""

    def design(self, materials: Materials) -> Design:
        model, random = load_one(self.model), materials.random
        if not model.taps:
            raise PerturberError(f"{model.name} has no layer whose neurons can be read.")
        conditions = self._conditions(model)
        named, layers = self._named(model)
        if (count := len(named) or self.count) < len(conditions):
            raise PerturberError(
                f"A participant meets each neuron in one condition only, so {len(conditions)} "
                f"conditions need {len(conditions)} neurons."
            )
        orders = balanced_orders(len(conditions))
        lists = whole_rounds(self.participants, len(orders))
        batches = lists // len(conditions) if NATURAL in conditions else 1
        queries = max(lists * self.trials, self.practice)
        source = NeuronPictures(model, self.images, batches * self.references, queries, materials)
        task = materials.bar.add_task("Preparing neurons", total=count + len(conditions))

        def stock(neuron: Neuron, visualised: bool) -> _Stock:
            made = _Stock(
                neuron,
                self._pairs(source, neuron, random),
                self._batches(source, neuron, batches, random),
                {
                    end: source.visualisations(neuron, end, self.references)
                    for end in (self.directions if visualised else ())
                },
            )
            materials.bar.advance(task)
            return made

        others = (n for n in _drawn(model, layers, random) if n not in named)

        def drawn_stock(visualised: bool) -> _Stock:
            for _, neuron in zip(range(_MOST_UNUSABLE), others, strict=False):
                try:
                    return stock(neuron, visualised)
                except Unusable as error:
                    note(f"{error} Another neuron takes its place.")
            raise PerturberError(
                f"Too few usable neurons are left in {listed(layers)}. The test takes {count}, "
                f"and practice {len(conditions)} more. Take fewer, or add a --layer."
            )

        visualised = VISUALISATIONS in conditions
        tested = [stock(neuron, visualised) for neuron in shuffled(named, random)]
        tested = tested or [drawn_stock(visualised) for _ in range(count)]
        spare = {condition: drawn_stock(condition == VISUALISATIONS) for condition in conditions}
        maker = _BlockMaker(self, source, materials.pictures, random)
        practice = {name: maker.practice(name, its) for name, its in spare.items()}
        # Each place in the order has its own neurons, so they meet each condition equally often.
        tested.sort(key=lambda its: layers.index(its.neuron.layer))
        groups = [tested[place :: len(conditions)] for place in range(len(conditions))]

        def blocks(number: int) -> Iterator[Block]:
            for group, place in zip(groups, orders[number % len(orders)], strict=True):
                if (opening := practice[name := conditions[place]]).trials:
                    yield opening
                yield maker.test(name, group, spare[name])

        share = (batches * self.references + queries) / source.count
        note(
            f"Each neuron's strong photos come from about the top {share:.0%} of {source.count:,}. "
            "With more photos they are more extreme, and the task is easier."
        )
        published = self.published if self.references == EXAMPLES else {}
        return Design(
            kind=self.kind,
            question=self.question,
            instructions=self.instructions,
            choices=("The first picture", "The second picture"),
            factor="references",
            conditions=tuple(Condition(name=n, published=published.get(n)) for n in conditions),
            published_by="Borowski 2022",
            made_with={
                "images": str(self.images),
                "neurons": [str(its.neuron) for its in tested],
                **provenance([model]),
            },
            round_size=len(orders),
            lists=tuple(tuple(blocks(number)) for number in range(lists)),
        )

    def _conditions(self, model: Classifier) -> list[str]:
        chosen = [*dict.fromkeys(name.strip().lower() for name in self.conditions or CONDITIONS)]
        if unknown := [name for name in chosen if name not in CONDITIONS]:
            raise PerturberError(f"A condition is {listed(CONDITIONS, 'or')}, not {unknown[0]!r}.")
        if model.is_onnx and not self.conditions:
            note(f"There are no visualisations: {model.name} is an ONNX file, with no gradient.")
            chosen.remove(VISUALISATIONS)
        if VISUALISATIONS in chosen:
            model.check_has_gradient("A feature visualisation")
        return chosen

    def _named(self, model: Classifier) -> tuple[list[Neuron], list[str]]:
        """The neurons that the user names, and the layers that any others are drawn from."""
        named = [*dict.fromkeys(Neuron(*parse_neuron(text)) for text in self.neurons or [])]
        layers = [*dict.fromkeys([*(self.layers or []), *(neuron.layer for neuron in named)])]
        for layer in layers:
            check_indexed(model, layer)
        for neuron in named:
            check_neuron(model, *neuron)
        if named and "count" in self.model_fields_set:
            note("The count has no effect where neurons are named.")
        return named, layers or [model.usual_layer]

    def _batches(
        self, source: NeuronPictures, neuron: Neuron, count: int, random: Random
    ) -> list[References]:
        """Each takes one photo from each band of ranks, so that all are about as extreme."""
        batches: list[References] = [{} for _ in range(count)]
        for end in self.directions:
            photos = source.references(neuron, end)
            bands = [shuffled(photos[n : n + count], random) for n in range(0, len(photos), count)]
            for batch, its in zip(batches, zip(*bands, strict=True), strict=True):
                batch[end] = [*its]
        return batches


@dataclass
class _BlockMaker:
    settings: _ExplanationTest
    source: NeuronPictures
    pictures: Pictures
    random: Random

    def practice(self, condition: str, stock: _Stock) -> Block:
        references = stock.take_references(condition)
        pairs = stock.pairs[: self.settings.practice]
        trials = [self._trial(condition, stock.neuron, pair, references) for pair in pairs]
        return Block.of_practice(with_even_sides(trials, self.random), _INTROS[condition])

    def test(self, condition: str, stocks: Sequence[_Stock], spare: _Stock) -> Block:
        shown = [(its, its.take_references(condition)) for its in shuffled(stocks, self.random)]
        trials = [
            self._trial(condition, its.neuron, its.pairs.pop(), references)
            for its, references in shown
            for _ in range(self.settings.trials)
        ]
        # Without catch trials of its own, the baseline alone would keep careless participants.
        copied = [(spare, spare.batches[0])] if condition == NONE else shown
        count, catches = self.settings.catch_trials, []
        places = shuffled(range(self.settings.references), self.random)
        for number in range(count):
            its, references = copied[number * len(copied) // count]
            place = places[number % len(places)]
            pair, references = self.settings.catch_pair(self.source, its, references, place)
            catches.append(self._trial(condition, its.neuron, pair, references, is_catch=True))
        trials, catches = (with_even_sides(some, self.random) for some in (trials, catches))
        return Block(
            name=condition,
            intro=f"{_INTROS[condition]} You are not told whether you were right.",
            trials=with_catches(trials, catches, self.random),
        )

    def _trial(
        self,
        condition: str,
        neuron: Neuron,
        pair: Pair,
        references: References,
        is_catch: bool = False,
    ) -> Trial:
        group = "" if is_catch else self.settings.size_group(pair)
        return Trial(
            right=0,
            condition=condition,
            about=(str(neuron), *dict.fromkeys(photo.name for photo in pair)),
            is_catch=is_catch,
            shown=tuple(self.pictures.add(photo.data, group) for photo in pair),
            strong=tuple(self.pictures.add(photo.data) for photo in references.get("max", [])),
            weak=tuple(self.pictures.add(photo.data) for photo in references.get("min", [])),
        )


class Prediction(_ExplanationTest):
    kind = "prediction"
    question = "To which picture does the neuron respond more?"
    instructions = (
        "A neuron is a small part of a computer program that sees. It responds strongly to some "
        "pictures, and weakly to others.",
        "In most parts you get examples: the weak ones on the left, and the strong ones on the "
        "right. The neuron changes every few trials.",
        "Of the two framed pictures, choose the one that belongs with the strong examples. One "
        "that is itself a strong example is always right.",
    )
    directions = ("max", "min")
    published: ClassVar = {VISUALISATIONS: 0.82, NATURAL: 0.92}

    def _pairs(self, source: NeuronPictures, neuron: Neuron, random: Random) -> list[Pair]:
        return source.photo_pairs(neuron, random)

    def catch_pair(
        self, source: NeuronPictures, stock: _Stock, references: References, place: int
    ) -> tuple[Pair, References]:
        return (references["max"][place], references["min"][place]), references

    def size_group(self, pair: Pair) -> str:
        return "queries"


class Intervention(_ExplanationTest):
    kind = "intervention"
    question = "Which picture leaves the neuron more active?"
    instructions = (
        "A neuron is a small part of a computer program that sees. It responds strongly to some "
        "pictures.",
        "In most parts you get examples of those. The neuron changes every few trials.",
        "The two framed pictures are one photo, with a square hiding a different place in each. "
        "Choose the one that still shows more of what the neuron responds to. One that is itself "
        "among the examples is always right.",
    )
    directions = ("max",)
    published: ClassVar = {VISUALISATIONS: 0.67, NONE: 0.60}

    def _pairs(self, source: NeuronPictures, neuron: Neuron, random: Random) -> list[Pair]:
        return source.occlusion_pairs(neuron, random)

    def catch_pair(
        self, source: NeuronPictures, stock: _Stock, references: References, place: int
    ) -> tuple[Pair, References]:
        photos, strong = stock.batches[0]["max"], [*references["max"]]
        pairs = (source.occlusions(stock.neuron, one) for one in photos[place:] + photos[:place])
        # On a plain photo, the two would look the same.
        if not (pair := next((pair for pair in pairs if pair[0] != pair[1]), None)):
            raise Unusable(f"The strong photos of {stock.neuron} are too plain to occlude.")
        strong[place] = pair[0]
        return pair, {"max": strong}

    def size_group(self, pair: Pair) -> str:
        return id_of(pair[0].data)


@torch.no_grad()
def _drawn(model: Classifier, layers: Sequence[str], random: Random) -> list[Neuron]:
    """All their neurons in random order, with the layers taking turns."""
    blank = torch.zeros(1, 3, FRAME_SIZE, FRAME_SIZE, device=model.device)
    each = [
        [Neuron(layer, n) for n in shuffled(range(model.up_to(blank, layer).shape[1]), random)]
        for layer in layers
    ]
    return [neuron for turn in zip_longest(*each) for neuron in turn if neuron]
