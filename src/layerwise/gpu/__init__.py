"""Training and predicting on PyTorch. Only `devices` can be imported without it."""
