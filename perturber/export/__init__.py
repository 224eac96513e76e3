"""What users keep: saved frames, state files and links. docs/formats.md specifies them."""
