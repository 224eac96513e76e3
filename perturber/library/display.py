"""How results show themselves in a notebook. Colours are left to its theme, and text is escaped."""

import base64
from collections.abc import Sequence
from html import escape

import numpy as np
from PIL import Image

from perturber.disk import store
from perturber.errors import PerturberError
from perturber.images import FRAME_SIZE, as_png
from perturber.pipeline import frame_of
from perturber.sources import source_of
from perturber.sources.effects import no_effect_notes, without_effect
from perturber.state import DEFAULT, State

_LONGEST_VALUE = 60


def state_png(state: State) -> bytes:
    return as_png(Image.fromarray(frame_of(state).pixels))


def state_html(state: State) -> str:
    """Its frame, beside the factors that are not at their defaults."""
    try:
        picture = image_html(frame_of(state).pixels, source_of(state).caption)
    except PerturberError as error:
        return paragraph(f"This state cannot be rendered. {error}")
    subject = "photo" if state.photo else "object" if state.stimulus == "none" else "stimulus"
    values = {subject: None} | state.model_dump()
    rows = "".join(
        f'<span style="opacity:.65">{escape(name)}</span><span>{escape(_shown(value))}</span>'
        for name, value in values.items()
        if name == subject or value != getattr(DEFAULT, name, None)
    )
    factors = f'<div style="display:grid;grid-template-columns:auto 1fr;gap:2px 12px">{rows}</div>'
    notes = "".join(map(paragraph, no_effect_notes(state, without_effect(state))))
    return side_by_side([picture, f"<div>{factors}{notes}</div>"])


def image_html(pixels: np.ndarray, about: str) -> str:
    data = base64.b64encode(as_png(Image.fromarray(pixels))).decode()
    source = f'src="data:image/png;base64,{data}" alt="{escape(about)}"'
    return f'<img {source} width="{pixels.shape[1]}" style="display:block;border-radius:4px">'


def figure_html(pixels: np.ndarray, title: str, caption: str) -> str:
    words = f'<div style="margin-top:4px"><b>{escape(title)}</b><br>{escape(caption)}</div>'
    return f'<div style="width:{FRAME_SIZE}px">{image_html(pixels, title)}{words}</div>'


def side_by_side(parts: Sequence[str]) -> str:
    style = "display:flex;flex-wrap:wrap;gap:16px;align-items:flex-start"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def paragraph(text: str) -> str:
    # A notebook would set the text between two dollar signs as a formula.
    return f'<p class="tex2jax_ignore mathjax_ignore" style="margin:8px 0">{escape(text)}</p>'


def _shown(value: object) -> str:
    text = f"{value:g}" if isinstance(value, float) else store.readable(str(value))
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
