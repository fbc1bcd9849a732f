#!/usr/bin/env bats
# The columns of a table of images besides its files and its target: features, weights and labels.

load ../helpers/fixtures

# Twelve images, and t.csv, whose ages have the mean 45.
make_list() {
  "$CONVOY_PYTHON" - <<'PYTHON'
import os
from PIL import Image
os.mkdir("scans")
lines = ["file,age,label,site,w,tags"]
for i in range(12):
    Image.new("L", (4, 4), 20 * i).save(f"scans/{i}.png")
    lines.append(f"scans/{i}.png,{34 + 2 * (5 * i % 12)},{i % 2},{'xyz'[i % 3]},{i % 4},{['a;b', 'b', ''][i % 3]}")
open("t.csv", "w").write("\n".join(lines) + "\n")
PYTHON
}

# with_column NAME EXPRESSION: prints the table on stdin with one more column, which awk computes from each row.
with_column() {
  awk -F, -v OFS=, -v name="$1" "{ print \$0, NR == 1 ? name : $2 }"
}

@test "the other columns are the input \"table\", unless they are dropped" {
  make_list
  succeeds convoy shard t.csv --drop w,tags -o out
  says 'takes these columns too, as the input "table".*: age, site'
  says '  site: 3 categories'
  describes out '(.inputs | keys) == ["image", "table"] and .inputs.image.shape == [1, 4, 4]'
  holds '.inputs.table.shape == [2] and .inputs.table.input_statistics.mean[0] == 45'
  convoy shard - --drop w,tags -o piped <t.csv
  cmp "out/$SHARD" "piped/$SHARD"
  convoy shard t.csv --drop age,site,w,tags -o alone
  describes alone '.input == "image" and .inputs == null'
  cut -d, -f1,3 t.csv | with_column remark '"remark" NR' >remarks.csv
  convoy shard remarks.csv -o remarks
  cmp "alone/$SHARD" "remarks/$SHARD"
}

@test "a row's features stay with its image when other rows are skipped" {
  make_list
  sed -i '3s/,44,/,old,/; 6s/$/,surplus/' t.csv
  rm scans/7.png
  fails 1 't.csv, line 3' convoy shard t.csv --numeric age --drop w,tags -o out
  succeeds convoy shard t.csv --numeric age --drop w,tags --skip-bad --no-shuffle --json -o out
  holds '.samples == 9 and .skipped == 3'
  describes out '(.inputs.table.input_statistics.mean[0] - (540 - 44 - 50 - 56) / 9 | fabs) < 1e-4'
}

@test "columns that give the answer away are left out, unless they are asked for" {
  make_list
  # shellcheck disable=SC2016  # the fields are awk's
  cut -d, -f1-3 t.csv | with_column animal '($3 ? "dog" : "cat")' | with_column cage '($3 "-" NR % 4)' |
    with_column url '"https://example.org/" NR' | with_column lesion_id 'NR % 5' | with_column serial '7 * NR' |
    with_column fold 'NR % 3' >leaks.csv
  succeeds convoy shard leaks.csv -q -o out
  says 'warning: .* "animal" is left out, since it gives away "label"'
  says 'warning: .* "cage" is left out, since it gives away "label"'
  says 'warning: .* "url" is left out, since it holds addresses'
  says 'warning: .* "lesion_id" is left out, since it looks like an id'
  says 'warning: .* "serial" is left out, since it looks like an id'
  says 'warning: .* "fold" is left out'
  describes out '.inputs.table.shape == [1]'
  convoy shard leaks.csv --categorical animal --numeric serial -o kept
  describes kept '.inputs.table.shape == [3]'
  # shellcheck disable=SC2016
  cut -d, -f1,2 t.csv | with_column months '12 * $2' >months.csv
  succeeds convoy shard months.csv --regress age -q -o ages
  says 'warning: .* "months" is left out, since it gives away "age"'
  describes ages '.inputs == null'
}

@test "--weight and --labels name columns of a table of images" {
  make_list
  convoy shard t.csv --weight w --labels tags --drop age,site,label -o out
  describes out '.labels == {"a": 4, "b": 8} and .weight_statistics.mean == [1.5] and .inputs == null'
  convoy shard t.csv --like out -o alike
  cmp "out/$SHARD" "alike/$SHARD"
  # shellcheck disable=SC2016
  with_column old '($2 > 50)' <t.csv >flags.csv
  convoy shard flags.csv --labels label,old --drop age,site,w,tags -o flags
  describes flags '.labels == {"label": 6, "old": 3}'
  sed -i '4s/,2,$/,-2,/' t.csv
  fails 1 't.csv, line 4, scans/2.png: the weight -2 is negative' convoy shard t.csv --weight w -o bad
  fails 2 'weight names a column, and scans has none' convoy shard scans --weight w -o bad
}

@test "--like a model of images and a table finds both inputs again" {
  make_list
  convoy shard t.csv --drop w,tags -o data
  convoy train --data data --model mlp:4 --image-size 4 --epochs 1 --batch-size 4 -q -o model
  printf 'site,note,age,file\nz,new,50,scans/3.png\nx,old,30,scans/4.png\n' >new.csv
  convoy shard new.csv --like model -o new
  describes new '.classes == null and .inputs.table.input_statistics.mean[0] == 40'
  succeeds convoy eval model --data new --predictions -
  [[ ${lines[1]} == scans/3.png,* && ${#lines[@]} -eq 3 ]]
  cut -d, -f2- new.csv >short.csv
  fails 1 'short.csv lacks the column "site"' convoy shard short.csv --like model -o bad
  fails 1 'scans has only images, but --like also takes the input "table"' convoy shard scans --like model -o bad
}
