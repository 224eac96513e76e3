"""Commands that make the data under models/."""
