"""Drag a generated scan beside the dog, against a real server: `python -m benchmarks.mesh`."""

import json
import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import trimesh
from PIL import Image

from benchmarks.page import drag_rate, painted, playground
from perturber.disk.files import cache_dir

_ROUNDS = 5


def write_scan(path: Path, triangles: int = 500_000) -> None:
    """A lumpy ball that fills the frame, with a noisy texture of 4,096 px."""
    side = round((triangles / 2) ** 0.5) + 1
    u, v = (axis.ravel() for axis in np.meshgrid(*[np.linspace(0, 1, side)] * 2))
    around, down = 2 * np.pi * u, np.pi * v
    radius = 1 + 0.08 * np.sin(7 * around) * np.sin(9 * down)
    level = np.sin(down)
    points = np.column_stack([level * np.sin(around), np.cos(down), level * np.cos(around)])
    at = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    faces = np.column_stack([at, at + side, at + 1, at + 1, at + side, at + side + 1])
    noise = np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8)
    texture = Image.fromarray(noise).resize((4096, 4096))
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=texture, doubleSided=True)
    visual = trimesh.visual.TextureVisuals(np.column_stack([u, v]), material)
    mesh = trimesh.Trimesh(
        points * radius[:, None], faces.reshape(-1, 3), visual=visual, process=False
    )
    mesh.export(path)


def main() -> None:
    with TemporaryDirectory() as folder:
        os.environ["PERTURBER_DATA"] = folder
        write_scan(scan := Path(folder, "scan.glb"))
        with playground(str(cache_dir())) as (page, server):
            started = perf_counter()
            with page.expect_file_chooser() as chooser:
                page.click("[data-factor=object] .upload")
            chooser.value.set_files(scan)
            page.wait_for_url("**/*scan.glb*")
            figures = {"upload_to_frame_s": perf_counter() - started}
            rates: dict[str, list[float]] = {"dog": [], "scan.glb": []}
            costs: dict[str, list[float]] = {name: [] for name in rates}
            # In turns, so that other load on the machine falls on both.
            for name in list(rates) * _ROUNDS:
                page.select_option("[data-factor=object] select", label=name)
                page.wait_for_url(f"**/*object=*{name}*")
                frames, seconds = painted(page, "frame"), sum(server.cpu_times()[:2])
                rates[name].append(drag_rate(page))
                seconds = sum(server.cpu_times()[:2]) - seconds
                costs[name].append(1000 * seconds / (painted(page, "frame") - frames))
            figures |= {f"{name}_fps": median(found) for name, found in rates.items()}
            figures["ratio"] = figures["scan.glb_fps"] / figures["dog_fps"]
            figures |= {f"{name}_cpu_ms": median(found) for name, found in costs.items()}
            figures["server_gb"] = server.memory_info().rss / 1e9
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
