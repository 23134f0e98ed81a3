"""From a raw table to an ensemble of networks.

`task` encodes the table and `folds` splits it. `race` tries each of the `recipes` on a fold or two,
and trains the good ones on the rest, each network as a `member` of a `team`. `combine` weighs and
calibrates them on their held-out rows, and `summarise` scores the result.
"""
