#!/usr/bin/env bats
# convoy shard on CSV and TSV tables

# shellcheck disable=SC2154  # `run` sets output and stderr
load ../helpers/fixtures
load ../helpers/tables

make_tables() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/make_tables.py" "$@"
}

@test "ordinary re-savings of a table give the same bytes" {
  for seed in 1 2; do
    make_tables "$seed" 60
    convoy shard plain.csv --label kind -q -o - >plain.shard
    for file in saved-*.csv; do
      echo "$file"
      if [[ $file =~ german|sep ]]; then # their shards also keep the decimal mark
        same_table plain.csv "$file"
      else
        convoy shard "$file" --label kind -q -o - | cmp - plain.shard
      fi
    done
  done
  gzip <plain.csv | convoy shard - --label kind -q -o - | cmp - plain.shard
}

@test "a table of many chunks gives the same bytes at any thread count, and true line numbers" {
  make_tables 3 60000
  convoy shard plain.csv --label kind --threads 1 -q -o - >plain.shard
  for file in plain.csv saved-{crlf,cr,spaces,utf-16}.csv; do
    convoy shard "$file" --label kind --threads 3 -q -o - | cmp - plain.shard
  done
  describes plain.shard '.samples == 60000'
  echo "oops,,1,cat" >>plain.csv
  refuses 1 "plain.csv, line $(wc -l <plain.csv): .*\"size\".*\"oops\"" convoy shard plain.csv --label kind -o data
}

@test "numbers, labels and missing values are read in their usual spellings" {
  table t.csv x,c,y '"1,234.5",None,1' +2,NA,1.0 '?,b,+1' 50%,,2 -999.0,b,2e+00
  shards t.csv --label y --missing -999
  stores x,c,y 1234.5,None,1 2,,1 ,b,1 0.5,,2 ,b,2
}

@test "counters, free text and empty columns are dropped, and every role is printed" {
  echo No.,name,none,code,x,y >t.csv
  for i in {1..30}; do echo "$i,person $i,,$((i % 3)),$((i * 7 % 11)),$((i % 2))"; done >>t.csv
  shards t.csv --label y --categorical code
  says ' No.: dropped as a row counter'
  says ' name: dropped as ids or free text'
  says ' none: dropped'
  says ' code: 3 categories'
  says ' x: number'
  says ' y: label, 2 classes'
  describes data '.shape == [2]'
  shards t.csv --regress x,y --numeric No. --categorical name --drop code
  [[ $(convoy inspect data --csv | head -n 2) == $'No.,name,x,y\n1,person 1,7,1' ]]
}

@test "a stray word is an error that names it and the cures, each of which works" {
  table t.csv x,y 1.5,a 2.5,b oops,a 0.5,b
  refuses 1 't.csv, line 4: .*"x".*"oops"' convoy shard t.csv --label y -o data
  says 'hint: .*--missing.*--categorical.*--drop.*--skip-bad'
  shards t.csv --label y --missing oops
  stores x,y 1.5,a 2.5,b ,a 0.5,b
  shards t.csv --label y --categorical x
  stores x,y 1.5,a 2.5,b oops,a 0.5,b
  shards - --label y --skip-bad < <(cat t.csv)
  stores x,y 1.5,a 2.5,b 0.5,b
}

@test "common words among few numbers are categories, and among measurements are strays" {
  echo children,x,y >t.csv
  for i in {1..20}; do printf '%s\n' "$((i % 3)),$i.5,a" "3+,unknown,b"; done >>t.csv
  refuses 1 'line 3: .*"unknown"' convoy shard t.csv --label y -o data
  shards t.csv --label y --missing unknown
  says 'children: 4 categories'
}

@test "ragged rows and missing labels are bad samples, and an open quote is fatal" {
  table t.csv x,z,y 5,1,a 2,b 7,1, 4,1,a,extra 3,2,b
  refuses 1 't.csv, line 3: it has 2 fields' convoy shard t.csv --label y -o data
  shards t.csv --label y --skip-bad
  says 'line 4: the label, "y", is missing'
  says 'skipped 3 bad samples of 5'
  stores x,z,y 5,1,a 3,2,b
  table t.csv x,y 5,a 3,b '2,"b' 1,a
  refuses 1 't.csv, line 4: a quote' convoy shard t.csv --label y --skip-bad -o other
}

@test "what is ambiguous is refused, with the option that settles it" {
  table t.csv 'x;y' '1,234;a' '5,678;b'
  refuses 1 'line 2: "1,234" could be 1234 or 1.234' convoy shard t.csv --label y -o data
  shards t.csv --label y --decimal ,
  stores x,y 1.234,a 5.678,b
  table t.csv y,400.5,410.5 1,0.5,0.25 0,0.75,0.5
  refuses 1 'line 1: it could be a header or data' convoy shard t.csv --label 1 -o other
  shards t.csv --label 1 --header
  stores 400.5,410.5,y 0.5,0.25,1 0.75,0.5,0
}

@test "a continuous label and an unknown column are usage errors" {
  echo x,price >t.csv
  for i in {1..30}; do echo "$((i % 7)),$i.25"; done >>t.csv
  refuses 2 'the label "price" has 30 distinct values' convoy shard t.csv --label price -o data
  says 'hint: .*--regress'
  refuses 2 'no column "prize"' convoy shard t.csv --regress prize -o data
  says 'did you mean "price"'
}

@test "several files match by name, and repeated names are numbered" {
  table a.csv x,x,y 5,1,a
  table b.csv 'y;x;x' 'b;2,5;3'
  shards a.csv b.csv --label y
  stores x,x.1,y 5,1,a 2.5,3,b
  table c.csv x,y 1,a
  refuses 1 'c.csv lacks the column "x.1"' convoy shard a.csv c.csv --label y -o other
}

@test "--like takes the columns, their types, the label and the id" {
  table t.csv key,x,code,y k1,0.5,1,a k2,1.5,2,b
  succeeds convoy shard t.csv --label y --id key --categorical code -o first
  table new.csv extra,Code,y,x,key z,7,b,3,k3
  shards new.csv --like first
  says 'Code: 3 categories, 1 sample with a category'
  stores key,x,code,y k3,3,7,b
  table new.csv code,x 2,3
  shards new.csv --like first
  stores x,code 3,2
  table new.csv code,y 2,a
  refuses 1 'new.csv lacks the column "x"' convoy shard new.csv --like first -o other
}

@test "--like matches a file that has no header and no label" {
  table t.csv a,0.5,7 b,1.5,3 a,2.5,4
  succeeds convoy shard t.csv --label 1 -o first
  table new.csv 4.5,6
  shards new.csv --like first
  stores 2,3 4.5,6
}

@test "a group is no feature, and stays in one split" {
  echo site,x,y >t.csv
  for i in {1..40}; do echo "s$((i % 4)),$((i % 4)),$((i / 21))"; done >>t.csv
  succeeds convoy shard t.csv --label y --group site --split a=0.75,b=0.25 -o data
  describes data/b '.samples == 10 and .shape == [1]'
  [[ $(convoy inspect data/b --csv | tail -n +2 | cut -d, -f1 | sort -u | wc -l) -eq 1 ]]
}

@test "tables past the limits are refused" {
  { echo x,y && echo 1,a && head -c 17000000 /dev/zero | tr '\0' z; } >long.csv
  refuses 1 'long.csv, line 3: .*16 MiB' convoy shard long.csv --format csv --label y --skip-bad -o data
  seq -s, 250001 >wide.csv
  refuses 1 'wide.csv, line 1: .*250,000' convoy shard wide.csv --format csv -o data
}

@test "public tables shard to their known facts" {
  [[ -n ${CONVOY_TEST_DATA:-} ]] || skip "CONVOY_TEST_DATA is not set"
  shards "$CONVOY_TEST_DATA/tabular/titanic.csv" --label Survived
  describes data '.shape == [7] and .classes == {"0": 549, "1": 342}'
  shards "$CONVOY_TEST_DATA/tabular/penguins.csv" --label species
  describes data '.shape == [7] and .classes == {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}'
  shards "$CONVOY_TEST_DATA"/tabular/winequality-{red,white}.csv --label quality
  describes data '.samples == 6497 and .shape == [11] and .classes["9"] == 5'
  shards "$CONVOY_TEST_DATA/physics/magic04.data" --label 11
  describes data '.shape == [10] and .classes == {"g": 12332, "h": 6688}'
}

@test "numbers of every length are read as Python reads them" {
  "$CONVOY_PYTHON" -c '
import random
import numpy as np
random.seed(0)
def number():
    digits = random.choices("0123456789", k=random.randint(1, 12))
    digits.insert(random.randint(0, len(digits)), random.choice([".", ".", ""]))
    return random.choice(["", "-"]) + "".join(digits) + random.choice(["", "", "", "e-3"])
cells = [number() for _ in range(20000)]
print("x", *cells, sep="\n")
np.save("expected.npy", np.array([[float(cell)] for cell in cells]))' >t.csv
  shards t.csv
  succeeds convoy inspect data --npy found.npy
  "$CONVOY_PYTHON" -c 'import numpy as np; assert np.array_equal(np.load("found.npy"), np.load("expected.npy"))'
}

@test "one column may have decimal commas, and --no-header takes a sparse first row as data" {
  table t.csv x 1,5 2,25
  shards t.csv
  stores x 1.5 2.25
  table t.csv a,, b,1,2 c,4,3
  shards t.csv --no-header
  stores 1,2,3 a,, b,1,2 c,4,3
}

@test "--delimiter takes a separator that would not be inferred" {
  printf 'a:b:kind\n1:2:x\n3:4:y\n' >colons.txt
  succeeds convoy shard colons.txt --delimiter : --label kind -o out
  describes out '.columns == ["a", "b"] and .classes == {x: 1, y: 1}'
}
