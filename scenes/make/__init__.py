"""Generators of the built-in scenes. Their output is shipped, so the app never imports them."""

from pathlib import Path

OBJECTS_DIR = Path(__file__).resolve().parent.parent / "objects"
