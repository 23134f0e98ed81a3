"""The public estimators: thin fronts that keep scikit-learn's contract."""
