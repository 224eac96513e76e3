from perturber.cli import main

main()
