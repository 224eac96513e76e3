"""A network small enough to train in a test. As a script: `tiny_run.py IMAGES OUTPUT [STEP]`.

With a step, the process is killed outright when it gets there.
"""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from perturber.nets.classifier import Classifier
from perturber.train.finetune import finetune
from perturber.train.recipe import RECIPES
from perturber.train.trainer import Trainer

# An odd batch splits unevenly over two processes.
RECIPE = replace(RECIPES["adversarial"], steps=16, batch=5, rank=3, sizes=((0, 16), (0.7, 24)))


def network():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        layers = nn.Sequential(
            nn.Conv2d(3, 8, 3, 2),
            nn.ReLU(),
            nn.Conv2d(8, 12, 3, 2, bias=False),
            nn.BatchNorm2d(12),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(12, 3),
        )
    model = Classifier("tiny", layers, [0.5] * 3, [0.25] * 3, {"first": "1", "second": "4"})
    model.labels = ["red", "green", "blue"]
    return model


def die_at(step):
    learn = Trainer.learn

    def learn_or_die(trainer, batch):
        if trainer.step == step:
            os.kill(os.getpid(), signal.SIGKILL)
        return learn(trainer, batch)

    Trainer.learn = learn_or_die


if __name__ == "__main__":
    images, output, *last = sys.argv[1:]
    if last:
        die_at(int(last[0]))
    finetune(network(), Path(images), None, Path(output), RECIPE)
