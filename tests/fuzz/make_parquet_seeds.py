"""Writes small Parquet and Arrow files into the folder that is named. Unlike make_seeds.py, it needs pyarrow."""

import json
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

MOMENTS = [datetime(2024, 1, 2, 3, 4, 5), None, datetime(1969, 7, 1)]
COLUMNS = [
    [[1.5, None, -2.0], ["x", "é", None], [True, False, None]],
    [[Decimal("1.25"), None, Decimal(7)], pa.array(["p", "q", "p"]).dictionary_encode(), [None] * 3],
    [pa.array(MOMENTS, pa.timestamp("ms", "+05:30")), [date(2024, 2, 29)] * 3, [time(8, 30)] * 3, [timedelta(1)] * 3],
    [[{"x": 1.5, "v": [1, 2]}, None, {"x": 0.5, "v": []}], pa.array([[1, 2]] * 3, pa.list_(pa.int8(), 2))],
    [pa.array([bytes(16)] * 3, pa.uuid()), [b"a", b"b", None]],
]
INDEX = {"index_columns": ["1", {"kind": "range", "name": "n", "start": 0, "stop": 3, "step": 1}]}


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for index, columns in enumerate(COLUMNS):
        table = pa.table({str(i): values for i, values in enumerate([[1, 0, 1], *columns])})
        table = table.replace_schema_metadata({"pandas": json.dumps(INDEX)} if index == 0 else None)
        pq.write_table(table, folder / f"{index}.parquet", compression="none", write_statistics=False, row_group_size=2)
        with pa.ipc.new_file(folder / f"{index}.arrow", table.schema) as file:
            file.write_table(table)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
