"""`layerwise info`"""

from layerwise.cli.options import AsJson, ModelFile


def info(model_file: ModelFile, as_json: AsJson = False) -> None:
    """Show what a model expects, and how it scored.

    Example: layerwise info churn.lw
    """
    from layerwise import storage
    from layerwise.cli import display
    from layerwise.model.description import describe_columns, describe_networks, describe_target

    saved = storage.load(model_file)
    model = saved.model
    if as_json:
        keys = ("name", "kind", "details")
        columns = [dict(zip(keys, row, strict=True)) for row in describe_columns(model.inputs)]
        display.show_json(display.summary_record(model) | {"kind": saved.kind, "columns": columns})
        return
    trained = f", trained on {model.summary.rows:,} rows" if model.summary else ""
    facts = {
        "Model": saved.kind + trained,
        "Predicts": describe_target(model),
        "Networks": describe_networks(model),
    }
    display.show_table(("", ""), facts.items())
    print()
    display.show_columns(model.inputs)
    print()
    display.show_summary(model)
