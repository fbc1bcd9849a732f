"""Repeats the rows of a CSV file under new numbers, as Parquet with pandas' settings, and prints how many it wrote."""

import argparse
import io
import math

import pyarrow as pa
from pyarrow import csv, parquet


def numbered(block: pa.Table, first: int) -> pa.Table:
    return block.add_column(0, "row", pa.array(range(first, first + len(block)), pa.int64()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("block")
    parser.add_argument("output")
    size = parser.add_mutually_exclusive_group(required=True)
    size.add_argument("--megabytes", type=float)
    size.add_argument("--rows", type=int)
    options = parser.parse_args()

    block = csv.read_csv(options.block, convert_options=csv.ConvertOptions(strings_can_be_null=True))
    sample = io.BytesIO()
    parquet.write_table(numbered(block, 1), sample)
    rows = options.rows or math.ceil(options.megabytes * 1e6 / len(sample.getvalue()) * len(block))
    with parquet.ParquetWriter(options.output, parquet.read_schema(sample)) as writer:
        for done in range(0, rows, len(block)):
            writer.write_table(numbered(block.slice(0, rows - done), done + 1))
    print(rows)


if __name__ == "__main__":
    main()
