"""The `layerwise` command. Commands import what they need when they run, to start quickly."""

from layerwise.cli.app import main

__all__ = ["main"]
