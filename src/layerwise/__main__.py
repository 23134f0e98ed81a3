"""`python -m layerwise`, for where the command is not on the PATH."""

from layerwise.cli import main

main()
