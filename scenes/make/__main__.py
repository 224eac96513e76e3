"""Regenerate built-in scenes: `python -m scenes.make animals|vehicles|backgrounds`."""

import argparse
import importlib

FAMILIES = ("animals", "vehicles", "backgrounds")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scenes.make", description=__doc__)
    parser.add_argument("families", nargs="+", choices=FAMILIES, help="what to regenerate")
    for family in parser.parse_args().families:
        importlib.import_module(f"scenes.make.{family}").make()


if __name__ == "__main__":
    main()
