"""What a report says in words. All of it is plain text, which the template escapes."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from layerwise.explain.explanation import figure
from layerwise.explain.outputs import output_names, quantity
from layerwise.model import Classes
from layerwise.model.summary import Scores
from layerwise.report.findings import WORST_ROWS, Findings

MEASURES = {
    "accuracy": ("Accuracy", "Rows predicted rightly"),
    "log_loss": ("Log loss", "Error of the probabilities; lower is better"),
    "auc": ("AUC", "How well cases are ranked; 0.5 is chance and 1 is perfect"),
    "average_precision": ("Average precision", "Precision, averaged over all thresholds"),
    "recall": ("Recall", "Real cases that are found"),
    "precision": ("Precision", "Flagged rows that are real cases"),
    "rmse": ("RMSE", "Typical error, with large ones counting more"),
    "r2": ("R²", "Variation explained; 1 is perfect"),
    "mae": ("Mean error", "Average size of a miss"),
}
PERCENTAGES = ("accuracy", "recall", "precision")
TILES = ("accuracy", "auc", "recall", "precision", "mae", "rmse", "r2", "log_loss")
RIVALS = {"constant": "Constant guess", "linear": "Linear model"}


class Standing(NamedTuple):
    """The model's scores beside its rivals', all on the same rows."""

    rows: str
    scores: Scores
    rivals: dict[str, Scores]


def standings(found: Findings) -> list[Standing]:
    """The one to lead with comes first: never that of the training rows, if there is another."""
    summary, scored = found.model.summary, found.evaluation
    kind = "training rows, which flatter the model" if found.trained_on else "rows given"
    rows = f"{len(found.rows):,} {kind}"
    here = Standing(rows, scored.scores, {RIVALS["constant"]: scored.constant})
    if summary is None:
        return [here]
    rivals = {RIVALS.get(name, name): scores for name, scores in summary.baselines.items()}
    rows = f"{summary.scored_rows:,} rows held out in training ({summary.scored_on})"
    held_out = Standing(rows, summary.scores, rivals)
    return [held_out, here] if found.trained_on else [here, held_out]


def score(name: str, value: float | None) -> str:
    if value is None:
        return ""
    if name in PERCENTAGES:
        return f"{value:.1%}"
    text = figure(value) if name in ("rmse", "mae") else f"{round(value, 3) + 0:.3f}"
    return text.replace("-", "−")


def subject(found: Findings) -> str:
    target = found.model.target
    if isinstance(target, Classes):
        return target.name or "the class"
    return ", ".join(target.names or ["the target"])


def summary(found: Findings) -> list[str]:
    every, target = standings(found), found.classes
    labelled = isinstance(found.model.target, Classes)
    key, gets = ("accuracy", "gets") if labelled else ("mae", "misses by")
    scores, constant = every[0].scores, every[0].rivals[RIVALS["constant"]]
    ours, theirs = score(key, scores[key]), score(key, constant[key])
    claim = f"is right for {ours} of rows" if labelled else f"misses by {ours} on average"
    said = [f"The model {claim}. Always guessing the same {gets} {theirs}."]
    said += [
        f"On rows held out in training it {gets} {score(key, standing.scores[key])}, "
        f"where a simple linear model {gets} {score(key, linear[key])}."
        for standing in every
        if (linear := standing.rivals.get(RIVALS["linear"]))
    ]
    if target and len(target.labels) > 2:
        said += _commonest_mistake(found, target)
    if target and "recall" in scores:
        said.append(
            f"It finds {scores['recall']:.0%} of the rows where {subject(found)} is "
            f"{target.labels[target.positive]}, and {scores['precision']:.0%} of the rows that it "
            "flags are real cases."
        )
    if not found.image_shape and len(top := found.importance.head(3)):
        listed = ", ".join(f"{name} ({share:.0%})" for name, _, share in top.iter_rows())
        said.append(f"Its predictions depend most on {listed}.")
    return said


def _commonest_mistake(found: Findings, target: Classes) -> list[str]:
    truth, choices = found.evaluation.truth, target.choices(found.evaluation.estimates)
    pairs = Counter(zip(truth.tolist(), choices.tolist(), strict=True)).most_common()
    return [
        f"Its commonest mistake here is to take {target.labels[actual]} for "
        f"{target.labels[predicted]}, in {count:,} row(s)."
        for (actual, predicted), count in pairs
        if actual not in (predicted, -1)
    ][:1]


def cautions(found: Findings) -> list[str]:
    summary, said = found.model.summary, []
    scored = found.evaluation
    loss = "log_loss" if "log_loss" in scored.scores else "rmse"
    if (summary and not summary.learned) or scored.scores[loss] >= scored.constant[loss]:
        said.append("The model is not clearly better than a constant guess. Do not rely on it.")
    if found.trained_on and summary:
        said.append(
            "These are the rows that the model trained on. The headline scores are therefore from "
            "rows held out in training. A chart marked “training rows” looks better than it will "
            "on new data."
        )
    elif found.trained_on:
        said.append("These are the rows that the model trained on, so new data will score worse.")
    elif summary is None:
        said.append("If the model trained on these rows, new data will score worse than shown.")
    elif scored.scores[loss] < 0.85 * summary.scores[loss]:
        said.append(
            "These rows score better than those held out in training. If the model trained on "
            "some of them, trust the held-out scores below."
        )
    elif scored.scores[loss] > 1.25 * summary.scores[loss]:
        said.append("These rows score worse than those held out in training. Has the data changed?")
    return said


def worst_rows(found: Findings) -> list[dict[str, object]]:
    assert found.answers is not None
    told, scored, names = found.worst, found.evaluation, output_names(found.model)
    cards: list[dict[str, object]] = []

    def amount(value: float, sign: str = "") -> str:
        chance = isinstance(found.model.target, Classes)
        return (f"{value:{sign}.1%}" if chance else figure(value, sign)).replace("-", "−")

    for at, row in enumerate(found.by_error[:WORST_ROWS].tolist()):
        if found.classes:
            actual = str(found.answers[row, 0])
            predicted = names[found.classes.choices(scored.estimates[[row]])[0]]
        else:
            actual = figure(scored.truth[row, names.index(told.output[at])])
            predicted = figure(told.prediction[at])
        reasons = told.reasons(at, 5)
        largest = np.abs([reason.contribution for reason in reasons]).max() or 1
        cards.append(
            {
                "title": f"Row {found.numbers[row] + 1:,}: actual {actual}, predicted {predicted}",
                "heading": f"predicted {quantity(found.model, told.output[at])} is "
                f"{amount(told.prediction[at])}, against {amount(told.baseline[at])} typically",
                "reasons": [
                    (column, value, amount(part, "+"), part / largest)
                    for column, value, part in reasons
                ],
            }
        )
    return cards
