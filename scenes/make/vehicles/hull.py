"""The body below the windows, and the running gear. Both vehicles are cut from this one pattern."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from scenes.make.arrays import Floats, unit

from .solids import Part, Patch, Span, cage, knots, lathe, pair, round_off, warped

_ARCH_ANGLES = np.linspace(np.pi, 0, 15)
_WHEEL_SIDES = 32


@dataclass(frozen=True)
class Hull:
    """A rounded box with wheel arches cut out, which `sculpt` then bends into shape."""

    half_width: float
    height: Span
    length: Span
    corner: tuple[float, float, float]  # The radii of its edges along x, y and z.
    axles: Span
    wheel_radius: float
    tyre_width: float
    arch_radius: float
    sculpt: Callable[[Floats], Floats]

    def surface(self, points: Floats) -> Floats:
        """Where points on the sharp box end up."""
        # The box is taken to run on below the ground, so that the sills stay sharp.
        low = (-self.half_width, -1, self.length[0])
        high = (self.half_width, self.height[1], self.length[1])
        return self.sculpt(round_off(points, low, high, self.corner))

    def panels(self) -> Part:
        width, (floor, top), shoulder = self.half_width, self.height, self.corner[0]
        across = knots([-width, shoulder - width, width - shoulder, width], [4, 14, 4])
        above_arches = max(self.wheel_radius + self.arch_radius + 0.02, top - 0.35)
        up = knots([floor, above_arches, top - 0.6 * self.corner[1], top], [8, 2, 3])
        stations, sill = self._stations()
        panels = [patch for patch in cage(across, up, stations) if patch.facing != "bottom"]
        for patch in panels:
            if patch.facing in ("left", "right"):
                squeezed = np.clip(
                    (above_arches - patch.points[..., 1]) / (above_arches - floor), 0, 1
                )
                patch.points[..., 1] += squeezed * (sill - floor)
        return warped(panels, self.surface)

    def underside(self) -> Part:
        """The floor, and the wells that the wheels stand in."""
        stations, sill = self._stations()
        floor = np.full_like(sill, self.height[0])
        edge = self.surface(np.column_stack([np.full_like(sill, self.half_width), sill, stations]))
        inner = self.half_width - self.tyre_width - 0.08
        rows = [
            np.column_stack([np.full_like(sill, x), y, edge[:, 2]])
            for x, y in (
                (0, floor),
                (inner, floor),
                (inner + 0.01, np.maximum(floor, 0.9 * edge[:, 1])),
            )
        ]
        # The nose and tail bulge, so the floor's ends must follow them.
        for row in rows:
            ends = row[[0, -1]].copy()
            ends[:, 2] = self.length
            row[[0, -1]] = self.surface(ends)
        return pair([Patch(np.array([*rows, edge]), "bottom")])

    def arch_lips(self, width: float, flare: float) -> Part:
        lips = []
        for axle in self.axles:
            rows = []
            for outward, proud in (
                (width, -0.004),
                (0.5 * width, 0.8 * flare),
                (0, flare),
                (-0.012, -0.01),
            ):
                radius = self.arch_radius + outward
                z = axle + radius * np.cos([np.pi, *_ARCH_ANGLES, 0])
                y = np.pad(
                    self.wheel_radius + radius * np.sin(_ARCH_ANGLES),
                    1,
                    constant_values=self.height[0],
                )
                on_side = self.surface(np.column_stack([np.full_like(z, self.half_width), y, z]))
                rows.append(on_side + np.array([proud, 0, 0]))
            lips.append(Patch(np.array(rows[::-1]), "left"))
        return pair(lips)

    def pad(self, facing: str, corners: ArrayLike, proud: float, roundness: float) -> Part:
        """A lamp or grille that hugs the nose or tail.

        `corners` are the (x, y) on the sharp box of its lower and upper corners at its least x,
        then at its greatest. A `roundness` of 1 turns the quadrilateral into an oval.
        """
        steps = np.array([-1, -0.96, -0.7, -0.35, 0, 0.35, 0.7, 0.96, 1])
        s, t = np.meshgrid(steps, steps, indexing="ij")
        inside = np.maximum(abs(s), abs(t)) < 1
        s, t = s * np.sqrt(1 - roundness * t**2 / 2), t * np.sqrt(1 - roundness * s**2 / 2)
        weights = np.dstack(
            [(1 - s) * (1 - t), (1 - s) * (1 + t), (1 + s) * (1 - t), (1 + s) * (1 + t)]
        )
        end = np.full_like(s, self.length[facing == "front"])
        order = 1 if facing == "front" else -1
        points = self.surface(np.dstack([weights @ np.asarray(corners) / 4, end]))[::order]
        normals = unit(np.cross(*np.gradient(points, axis=(0, 1))))
        return [Patch(points + normals * np.where(inside, proud, -0.002)[..., None], facing)]

    def tyres(self, rim: float) -> Part:
        """`rim` is the radius of the hole, as a share of the wheel's."""
        wall = 1 - rim
        profile = [
            (0, -1),
            (0.92, -1),
            (1, -0.88),
            (1, -0.14),
            (1 - 0.15 * wall, -0.04),
            (1 - 0.5 * wall, 0),
            (rim, -0.05),
        ]
        return self.wheels(profile)

    def wheels(self, profile: ArrayLike) -> Part:
        """Turn a profile at each hub: radius in wheel radii, and offset in tyre widths."""
        scaled = np.asarray(profile) * (self.wheel_radius, self.tyre_width)
        hubs = [(self.half_width, self.wheel_radius, axle) for axle in self.axles]
        return pair(
            [patch for hub in hubs for patch in lathe(scaled, hub, (1, 0, 0), _WHEEL_SIDES)]
        )

    def _stations(self) -> tuple[Floats, Floats]:
        """The z of each cross-section, and the height of the side's lower edge there."""
        (tail, nose), (rear, front), rounding = self.length, self.axles, self.corner[2]
        gap = self.arch_radius + 0.004
        runs = (
            knots([tail, tail + rounding, rear - gap], [4, 4]),
            knots([rear + gap, front - gap], [16]),
            knots([front + gap, nose - rounding, nose], [4, 5]),
        )
        arch_z = self.arch_radius * np.cos(_ARCH_ANGLES)
        arch_y = self.wheel_radius + self.arch_radius * np.sin(_ARCH_ANGLES)
        sills = [np.full_like(run, self.height[0]) for run in runs]
        return (
            np.concatenate([runs[0], rear + arch_z, runs[1], front + arch_z, runs[2]]),
            np.concatenate([sills[0], arch_y, sills[1], arch_y, sills[2]]),
        )
