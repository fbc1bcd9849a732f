# shellcheck shell=bash
# For the tests of tables that are not plain CSV.

load ../helpers/tables

# with_arrow CODE: runs Python with pyarrow as pa, its Parquet module as pq, and save(FILE, COLUMN=VALUES...).
with_arrow() {
  need_readers parquet
  local python=$REPO/.tools/arrow/bin/python
  [[ -x $python ]] || python=$CONVOY_PYTHON
  "$python" -c '
import importlib.util, sys
if not importlib.util.find_spec("pyarrow"): sys.exit(77)
import json, os, pyarrow as pa, pyarrow.parquet as pq
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
def save(file, **columns):
    os.makedirs(os.path.dirname(file) or ".", exist_ok=True)
    pq.write_table(pa.table(columns), file)
'"$1" || { (($? == 77)) && skip "there is no pyarrow to write Parquet files with"; }
}

# reads_as CSV INPUT OPTION...: the input gives the columns, types and rows that the CSV file does.
reads_as() {
  convoy shard "$1" "${@:3}" --no-shuffle --force -q -o expected
  shards "${@:2}"
  diff <(convoy inspect expected --csv) <(convoy inspect data --csv)
  diff <(convoy inspect expected --json | jq -e .columns) <(convoy inspect data --json | jq -e .columns)
}
