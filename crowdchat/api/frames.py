"""Reading a data frame as if it were a file's lines."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from crowdchat.corpus.tables.columns import Line
from crowdchat.errors import InputError


def lines_of(frame: Any) -> Iterator[Line]:
    """Yield the rows of a pandas frame or of anything that Arrow takes, numbered from 0 as they are there."""
    if hasattr(frame, "itertuples"):  # Arrow refuses a pandas column that mixes numbers with words
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        header = tuple(" ".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in frame)
        rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    else:
        try:
            table = pa.Table.from_pylist(frame) if isinstance(frame, list) else pa.table(frame)
        except (TypeError, ValueError, AttributeError, pa.ArrowException) as error:
            raise InputError(
                f"A {type(frame).__name__} cannot be read as a table ({error}); give a path or a data frame, "
                "and collect() a lazy one first."
            ) from None
        header = tuple(table.column_names)
        batches = (batch.columns for batch in table.to_batches(10_000))
        rows = (
            row for columns in batches for row in zip(*(each.to_pylist() for each in columns), strict=True)
        )
    # pandas turns a column of whole numbers into floats once it has a gap, and 1.0 would not be the system 1.
    rows = ([int(v) if isinstance(v, float) and v.is_integer() else v for v in row] for row in rows)
    return ((number, header, row) for number, row in enumerate(rows))
