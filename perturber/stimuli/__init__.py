"""Generated stimuli: closed and open contours, and the Synthetic Visual Reasoning Test (SVRT)."""
