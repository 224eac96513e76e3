"""Experiments on people: building the page that they take, and analysing their answers."""
