#!/usr/bin/env bats
# convoy shard on JSON Lines, and on JSON arrays of objects

# shellcheck disable=SC2154  # `run` sets output and stderr
load ../helpers/fixtures
load ../helpers/records

@test "JSON Lines gives the columns and types that CSV does, however it is laid out" {
  table t.jsonl '{"id": 9007199254740993, "x": 1.250, "ok": true, "town": "K\u00f6ln ", "y": "a"}' '' \
    '{"y": "b", "town": "a \"}\"", "ok": false, "x": null, "id": 2}' '{"id": 3, "x": -2e3, "town": "Köln", "y": "a"}'
  table t.csv id,x,ok,town,y 9007199254740993,1.25,True,Köln,a '2,,False,"a ""}""",b' 3,-2000.0,,Köln,a
  reads_as t.csv t.jsonl --id id --label y
  says 't.jsonl: 5 columns of JSON Lines'
  sed 's/null/NaN/' t.jsonl >python
  sed 's/$/\r/' t.jsonl | iconv -t UTF-16 >windows
  tr '\n' '\r' <t.jsonl | gzip >old.gz
  printf '[%s]' "$(grep . t.jsonl | paste -sd,)" >array.json
  sed 's/^{/{\n  /; s/, "/,\n  "/g' t.jsonl >indented.json
  for file in python windows old.gz array.json indented.json; do reads_as t.csv $file --id id --label y; done
  iconv -t CP1252 t.jsonl >latin.jsonl
  refuses 1 'latin.jsonl, line 4' convoy shard latin.jsonl -o out
  says 'hint: .*--encoding'
  shards - --encoding CP1252 --id id --label y <latin.jsonl
  diff <(convoy inspect expected --csv) <(convoy inspect data --csv)
}

@test "a JSON key that first appears in the last row is a column, at any thread count" {
  jq -nc 'range(40000) | {x: (. % 7 / 2), y: (. % 2)}' >t.jsonl
  echo '{"late": 2.5, "y": 1}' >>t.jsonl
  shards t.jsonl --label y --threads 3
  [[ $(convoy inspect data --csv | sed -n '1,2p;$p') == $'x,late,y\n0,,0\n,2.5,1' ]]
  jq -s . t.jsonl >t.json
  convoy shard t.json --label y --threads 1 --no-shuffle -o array
  diff <(convoy inspect array --csv) <(convoy inspect data --csv)
  echo '{"x": 1}' >>t.jsonl
  refuses 1 't.jsonl, line 40002: the label' convoy shard t.jsonl --label y -o out
}

@test "nested JSON objects and arrays of one length become several columns" {
  table t.jsonl '{"pos": null, "v": [], "y": 1}' '{"pos": {"x": 1.5, "at": {"n": "a"}}, "v": [[0.5, 2], [3.5, 4]], "y": 0}' \
    '{"pos": 7.5, "v": [null, [5.5, 1]], "y": 1}'
  table t.csv pos,pos.x,pos.at.n,v.0.0,v.0.1,v.1.0,v.1.1,y ,,,,,,,1 ,1.5,a,0.5,2,3.5,4,0 7.5,,,,,5.5,1,1
  reads_as t.csv t.jsonl --label y
  echo '{"v": [1], "y": 0}' >>t.jsonl
  refuses 1 't.jsonl, line 4: the column "v" has a list of 1 value, after one of 2' convoy shard t.jsonl --label y -o out
  says 'hint: .*--drop "v"'
  shards t.jsonl --label y --drop v,pos.at
  stores pos,pos.x,y ,,1 ,1.5,0 7.5,,1 ,,0
}

@test "a bad line of JSON is refused by its number, or skipped with all its keys" {
  for line in '{"junk": 1, "x": 1' '{"junk": {"a": 1}' '{"x": 1} {"x": 2}' '{"x": tru}' '{"x": 1,}' '[1, 2]' \
    "{'x': 1}" '{"x": 1, "x": 2, "y": 1}'; do
    table t.jsonl '{"x": 0.5, "y": 1}' "$line" '{"x": 0.25, "y": 0}'
    refuses 1 't.jsonl, line 2: it (is not valid JSON|is not a JSON object|has the key "x" twice)' convoy shard t.jsonl -o out
    shards t.jsonl --label y --skip-bad
    says 't.jsonl: 2 columns'
    stores x,y 0.5,1 0.25,0
  done
}

@test "JSON that is not rows is refused with the cause" {
  echo '{"x":{"0":1.5,"1":2.5},"y":{"0":1,"1":0}}' >columns.json
  refuses 1 'columns.json.*one JSON object, with more inside "x"' convoy shard columns.json -o out
  says 'hint: .*orient="records".*--format jsonl'
  shards columns.json --format jsonl
  describes data '.samples == 1'
  jq -n '{version: 1, rows: [{x: 1}, {x: 2}]}' >wrapped.json
  refuses 1 'wrapped.json.*one JSON object, with more inside "rows"' convoy shard wrapped.json -o out
  echo '[[1.5,1],[2.5,0]]' >values.json
  refuses 1 'values.json, record 1: .* is not a JSON object' convoy shard values.json -o out
  printf '[{"x": 1}, {"x": 2}' >cut.json
  refuses 1 'cut.json, record 3: the file is cut short' convoy shard cut.json -o out
  echo '[{"x": 1}] [{"x": 2}]' >two.json
  refuses 1 'two.json, record 2: .* follows the end of the array' convoy shard two.json -o out
  table noted.json '// exported today' '[{"x": 1}]'
  refuses 1 'noted.json, line 1: it is not a JSON object' convoy shard noted.json -o out
  table braces.csv '{a},[b]' 0.5,1 0.25,0
  shards braces.csv --label '[b]'
}

@test "JSON past the limits on depth, width, row size and empty cells is refused" {
  "$CONVOY_PYTHON" -c '
open("deep.jsonl", "w").write("{\"a\":" * 100000 + "1" + "}" * 100000)
open("wide.jsonl", "w").write("{\"v\": [" + "0," * 250000 + "0]}")
open("long.jsonl", "w").write("{\"a\": \"" + "a" * 2**24 + "\"}")
open("sparse.jsonl", "w").write("{\"v\": [" + "0," * 200000 + "0]}" + "\n{}" * 100000)'
  fails 1 'deep.jsonl, line 1: its values nest over 32 deep' convoy shard deep.jsonl -o out
  fails 1 'wide.jsonl, line 1: "v" takes the table past 250,000 columns' convoy shard wide.jsonl -o out
  fails 1 'long.jsonl, line 1: the row is over 16 MiB' convoy shard long.jsonl -o out
  fails 1 'sparse.jsonl has 100,001 rows of 200,001 columns' convoy shard sparse.jsonl -o out
}
