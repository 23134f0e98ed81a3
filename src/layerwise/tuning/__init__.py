"""Spending a given time on a better model, through Optuna.

`search` tries recipes from the `space` on some of the folds, and keeps its `study`. The best are
trained on the other folds too. `verdict` combines them, and scores them on rows that chose nothing.
"""
