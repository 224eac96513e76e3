"""`python app.py` starts the playground. It takes the same arguments as `perturber`."""

from perturber.cli import main

if __name__ == "__main__":
    main()
