"""The `layerwise` command."""
