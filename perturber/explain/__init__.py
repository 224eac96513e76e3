"""What a neuron looks for, and which neurons a perturbation moves."""
