# Helpers for the tests of tables.

# table FILE LINE...
table() {
  printf '%s\n' "${@:2}" >"$1"
}

# shards ARGUMENT...: into the folder `data`, in order.
shards() {
  succeeds convoy shard "$@" --no-shuffle --force -o data
}

# stores LINE...: the rows of `data`, with the targets last.
stores() {
  diff <(convoy inspect data --csv) <(printf '%s\n' "$@")
}

# same_table FILE OTHER OPTION...: both give the same rows. The options go to OTHER.
same_table() {
  shards "$1"
  convoy inspect data --csv >expected.csv
  shards "${@:2}"
  convoy inspect data --csv | diff expected.csv -
}
