"""`layerwise export`"""

import sys
from pathlib import Path
from typing import Annotated

from layerwise.cli.options import ModelFile, Reading, option, output_option, with_groups


@with_groups
def export(
    model_file: ModelFile,
    *,
    output: Annotated[Path, output_option("The ONNX file to write.")],
    check: Annotated[Path | None, option("Check the export on these rows too.", "DATA")] = None,
    reading: Reading,
) -> None:
    """Write the whole model as one ONNX graph, checked against ONNX Runtime.

    Example: layerwise export churn.lw -o churn.onnx
    """
    from layerwise import storage
    from layerwise.export import write_onnx
    from layerwise.files import check_output
    from layerwise.workflow.sources import read_for, target_names

    check_output(output, [model_file, check])
    model = storage.load(model_file).model
    table = None
    if check:
        table = read_for(model, check, reading.options()).table
        table = table.drop(target_names(model), strict=False)
    difference = write_onnx(model, output, table)
    print(f"Wrote {output}. ONNX Runtime agrees to within {difference:.1g}.", file=sys.stderr)
