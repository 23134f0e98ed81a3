"""`layerwise evaluate`"""

from layerwise.cli.options import AsJson, Data, Labels, ModelFile, Reading, Targets, with_groups


@with_groups
def evaluate(
    model_file: ModelFile,
    data: Data,
    *,
    labels: Labels = None,
    target: Targets = None,
    as_json: AsJson = False,
    reading: Reading,
) -> None:
    """Score a model on rows whose answers are known.

    Example: layerwise evaluate churn.lw march.csv
    """
    from layerwise import storage
    from layerwise.cli import display
    from layerwise.workflow.scoring import evaluate_file

    model = storage.load(model_file).model
    found = evaluate_file(model, data, reading.options(), labels, target)
    if as_json:
        display.show_json(display.evaluation_record(model, found))
    else:
        display.show_evaluation(found, data)
