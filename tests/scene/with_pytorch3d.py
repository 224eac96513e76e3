"""Runs our PyTorch3D module under another Python: pickled arguments in, fragments out."""

import pickle
import runpy
import sys

import numpy as np

module, output = sys.argv[1:]
vertices, faces, *settings = pickle.load(sys.stdin.buffer)
rasterise = runpy.run_path(module)["rasterise"]
np.savez(output, *rasterise(np.array(vertices, np.float32), np.array(faces), *settings))
