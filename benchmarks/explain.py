"""Explanations beside SHAP's permutation explainer, on the adult table.

    python benchmarks/explain.py FOLDER [--rows 200] [--model adult.lw]

It needs `pip install shap`. SHAP runs with its defaults (100 background rows, 500 evaluations a
row) and is given the model at its quickest: columns already read as numbers and codes.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import shap
from scipy.stats import spearmanr

import layerwise as lw

TRAINING_ROWS = 32_561


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds adult.csv.gz")
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--model", type=Path, help="a model of adult, to save training one")
    given = parser.parse_args()

    table = lw.read_table(given.data / "adult.csv.gz")
    X, y = table.drop("income"), table["income"]
    training, rows = X[:TRAINING_ROWS], X[TRAINING_ROWS : TRAINING_ROWS + given.rows]
    if given.model:
        estimator = lw.load(given.model)
    else:
        estimator = lw.TabularClassifier(random_state=0).fit(training, y[:TRAINING_ROWS])
    model, background = estimator.model_, training.sample(100, seed=0)

    def probability(values: np.ndarray) -> np.ndarray:
        return model.estimates(model.inputs.encode_values(list(values.T)))[:, 1]

    values, others = (np.column_stack(model.inputs.values(t, False)) for t in (rows, background))
    explainer = shap.PermutationExplainer(probability, others, seed=0)
    explainer(values[:1], silent=True)  # SHAP compiles on first use
    began = time.perf_counter()
    theirs = explainer(values, silent=True).values
    their_seconds = time.perf_counter() - began
    print(f"SHAP: {1e3 * their_seconds / len(rows):.1f} ms a row")

    for name, reference in (("default reference", None), ("SHAP's background", background)):
        began = time.perf_counter()
        told = estimator.explain(rows, background=reference)
        seconds = time.perf_counter() - began
        ours = told.to_frame().select(column.name for column in model.inputs.used).to_numpy()
        ranks = spearmanr(np.abs(ours).mean(axis=0), np.abs(theirs).mean(axis=0)).statistic
        cells = np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]
        print(
            f"{name}: rank correlation of mean sizes {ranks:.3f}, correlation of all "
            f"contributions {cells:.3f}, {their_seconds / seconds:.0f} times SHAP's speed"
        )


if __name__ == "__main__":
    main()
