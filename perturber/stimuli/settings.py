"""What a stimulus can be asked for. It is apart from the generators, which are slow to import."""

from dataclasses import dataclass, fields

from perturber.errors import PerturberError, listed

CONTOUR = "contour"
SVRT_PROBLEMS = {f"svrt-{number}": number for number in range(1, 24)}
STIMULI = (CONTOUR, *SVRT_PROBLEMS)
CONTOUR_CLASSES = ("open", "closed")
SVRT_CLASSES = ("class 0", "class 1")
SEEDS = 1_000_000
LINE_STYLES = ("plain", "outlined", "binarised")
LIMITS = {
    "gap": (0, 50),
    "edges": (3, 13),
    "contour_size": (40, 180),
    "curviness": (0, 1),
    "dashes": (0, 0.8),
    "flankers": (0, 25),
    "flanker_asymmetry": (0, 1),
    "curvy_flankers": (0, 4),
    "dashed_flanker": (0, 1),
    "line_width": (1, 8),
    "line_colour": (0, 1),
}


@dataclass(frozen=True)
class Contour:
    """The settings of a pair of twins. Lengths are in pixels of the paper's 256 px image."""

    gap: float = 35.0  # Between the open twin's ends. A curvy one lacks 1.2° for each pixel.
    edges: int = 6
    contour_size: float = 128.0  # It scales the main contour, and its gap too.
    curviness: float = 0.0
    dashes: float = 0.0  # The share of the main contour that is left out.
    flankers: int = 17
    flanker_asymmetry: float = 0.0
    curvy_flankers: int = 0
    dashed_flanker: int = 0
    line_width: float = 2.5
    line_colour: float = 0.0  # From black to white.
    line_style: str = "plain"

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise PerturberError(f"{name} must be from {low:g} to {high:g}, not {value!r}.")
        if self.line_style not in LINE_STYLES:
            raise PerturberError(f"line_style must be {listed(LINE_STYLES, 'or')}.")


CONTOUR_FACTORS = tuple(field.name for field in fields(Contour))


def classes_of(stimulus: str) -> tuple[str, str]:
    return CONTOUR_CLASSES if stimulus == CONTOUR else SVRT_CLASSES
