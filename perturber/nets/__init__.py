"""Classifiers: their architectures, weights, layers and the fast way to run them."""
