"""The training loop, and what is built on it."""
