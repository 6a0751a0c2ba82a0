"""Parquet files, through pyarrow."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gapfit.data.cells import as_series, as_text, settled, tidy
from gapfit.data.grid import check_unique, counts_the_rows, row_label
from gapfit.data.limits import check_bytes, check_shape
from gapfit.data.stored import Stored, parsing
from gapfit.errors import InputError

_PANDAS_INDEX = "__index_level_0__"
# So that a gap does not turn whole numbers into floats, which would round a long ID.
_NULLABLE = {pa.bool_(): pd.BooleanDtype()} | {
    pa.type_for_alias(name.lower()): pd.api.types.pandas_dtype(name)
    for name in (f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))
}


def read_parquet(data: bytes) -> Stored:
    with parsing("Parquet"):
        facts = pq.read_metadata(pa.BufferReader(data))
        groups = [facts.row_group(number) for number in range(facts.num_row_groups)]
        check_shape(sum(group.num_rows for group in groups), facts.num_columns)
        check_bytes(sum(group.total_byte_size for group in groups))
        schema = facts.schema.to_arrow_schema()
        names = [tidy(name) for name in schema.names]
        check_unique(names)
        for name, kind in zip(names, schema.types, strict=True):
            if pa.types.is_nested(kind):
                raise InputError(f"Column {name!r} holds lists or the like. Save the table with one value a cell.")
        # As dictionaries, since one long text repeated in every row takes no room in the file.
        plain = [field.name for field in schema if not pa.types.is_dictionary(field.type)]
        table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=plain).read(use_threads=False)
        table.validate(full=True)
        check_bytes(sum(_text_size(chunk) for column in table.columns for chunk in column.chunks))
        columns = {name: _cells(column) for name, column in zip(names, table.columns, strict=True)}
    index = columns.pop(_PANDAS_INDEX, None)
    if index is not None and not counts_the_rows(as_text(index)):
        columns = {row_label(names): index} | columns
    return Stored("Parquet", columns)


def _text_size(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type):
        return 0
    return pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0


def _cells(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        return column.to_pandas() if column.type.ordered else as_series(column.cast(pa.string()).combine_chunks())
    return column.to_pandas(types_mapper=_NULLABLE.get)


def parquet_bytes(names: Sequence[str], columns: Sequence[pd.Series]) -> bytes:
    arrays = [pa.array(cells if cells.dtype != object else _uniform(cells)) for cells in columns]
    file = pa.BufferOutputStream()
    pq.write_table(pa.table(arrays, names=names), file)
    return file.getvalue().to_pybytes()


def _uniform(cells: pd.Series) -> pd.Series:
    if len(set(map(type, cells.dropna()))) == 1:
        return cells
    return plain if (plain := settled(cells)).dtype != object else as_series(as_text(cells)).where(cells.notna())
