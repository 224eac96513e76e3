"""The part of GLSL that colour snippets use, evaluated over a whole frame at once."""

from perturber.glsl.program import compile_snippet

__all__ = ["compile_snippet"]
