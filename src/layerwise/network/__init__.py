"""The architecture, its parameters, and the readable forward and backward passes."""
