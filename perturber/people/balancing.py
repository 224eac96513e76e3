"""Orders and sides that balance over the participants."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

from perturber.people.design import Trial

Thing = TypeVar("Thing")


def balanced_orders(count: int) -> list[list[int]]:
    """Williams's design: each takes each place, and follows each other one, equally often."""
    first = [(place + 1) // 2 if place % 2 else -(place // 2) % count for place in range(count)]
    orders = [[(entry + shift) % count for entry in first] for shift in range(count)]
    return orders + [order[::-1] for order in orders] if count % 2 and count > 1 else orders


def whole_rounds(participants: int, round_size: int) -> int:
    """How many lists serve that many, if they balance only in rounds of that size."""
    return -(-participants // round_size) * round_size


def shuffled(things: Sequence[Thing], random: Random) -> list[Thing]:
    return random.sample(things, len(things))


def with_even_sides(trials: Sequence[Trial], random: Random) -> list[Trial]:
    """Swaps the pictures of a random half."""
    swapped = random.sample(range(len(trials)), (len(trials) + random.randrange(2)) // 2)
    return [trial.swapped() if place in swapped else trial for place, trial in enumerate(trials)]


def with_catches(
    trials: Sequence[Trial], catches: Sequence[Trial], random: Random
) -> tuple[Trial, ...]:
    """One in each equal stretch, so that they test attention from start to end."""
    mixed: list[Trial] = []
    for number, catch in enumerate(catches):
        start, stop = (len(trials) * end // len(catches) for end in (number, number + 1))
        place = random.randint(start, stop)
        mixed += [*trials[start:place], catch, *trials[place:stop]]
    return tuple(mixed)
