#!/usr/bin/env bats
# Files of labels and of numbers to predict are tables
# shellcheck disable=SC2016  # dollars are currency

# shellcheck disable=SC2154  # `run` sets output and stderr
load ../helpers/fixtures
load ../helpers/tables

# gives_targets OPTION LINES VALUE...: a file of LINES, with | between them, gives these targets to four samples.
gives_targets() {
  table x.csv x 5 3 8 1
  tr '|' '\n' <<<"$2" >y.csv
  shards x.csv "$1" y.csv "${extra[@]}"
  diff <(convoy inspect data --csv | tail -n +2 | cut -d, -f2-) <(printf '%s\n' "${@:3}")
}

extra=()

@test "a file of targets may have ids, titles, other columns and formatted numbers" {
  local text
  for text in 'id,price|7,1200.5|3,20|9,3|4,1000' ',price|0,1200.5|1,20|2,3|3,1000' \
    'Prices of 2024||price|1200.5|20|3|1000' 'price,note|"$1,200.50",new|$20,old|$3,|"$1,000",old' \
    'price|$1,200.50|$20|$3|$1,000' 'Preis|1.200,5|20|3|1.000' 'Report;|Id;Preis|1;1200,5|2;20|3;3|4;1000|Total;2223,5'; do
    echo "$text"
    gives_targets --regress-file "$text" 1200.5 20 3 1000
  done
}

@test "a file of labels may have ids, titles and other columns, and names with spaces" {
  local text
  for text in 'id,kind|1,sea lion|2,red fox|3,sea lion|4,red fox' 'sea lion|red fox|Sea Lion|red fox' \
    'Survey of 2024|kind|sea lion|red fox|sea lion|red fox' 'file,kind|a.png,sea lion|b.png,red fox|c.png,sea lion|d.png,red fox' \
    'site,label|n,sea lion|n,red fox|s,sea lion|s,red fox'; do
    echo "$text"
    gives_targets --label-file "$text" 'sea lion' 'red fox' 'sea lion' 'red fox'
  done
}

@test "--label and --regress name the columns of such a file" {
  gives_targets --regress-file 'a,b|1,5|3,6|2,7|4,8' 1,5 3,6 2,7 4,8
  extra=(--regress b)
  gives_targets --regress-file 'a,b|1,5|3,6|2,7|4,8' 5 6 7 8
  extra=(--label kind)
  gives_targets --label-file 'site,kind|n,a|n,b|s,a|s,b' a b a b
  refuses 2 'which of them is the label is not clear' convoy shard x.csv --label-file y.csv -o other
  says 'hint: name it with --label'
}

@test "lines such as 1,5 with no header are a question" {
  extra=(--decimal ',')
  gives_targets --regress-file '1,5|2,25|3,5|4,75' 1.5 2.25 3.5 4.75
  extra=(--decimal .)
  gives_targets --regress-file '1,5|2,25|3,5|4,75' 1,5 2,25 3,5 4,75
  refuses 1 '"1,5" could be one number or several' convoy shard x.csv --regress-file y.csv -o other
}

@test "targets whose ids are not those of the samples are refused" {
  table x.csv id,x 1,5 2,3 3,8
  table y.csv id,y 1,a 3,b 2,a
  refuses 1 'y.csv, line 3 has "3" in the column "id", but the same row, x.csv, line 3, has "2"' \
    convoy shard x.csv --label-file y.csv -o other
}

@test "any column of ids that both files have must agree" {
  table x.csv sample,x s1,5 s2,3
  table y.csv sample,y s2,20 s1,10
  refuses 1 'y.csv, line 2 has "s2" in the column "sample"' convoy shard x.csv --id sample --regress-file y.csv -o other
}

@test "a file of one column is not split at its spaces" {
  gives_targets --regress-file 'price|1 200|2 900|3 500|4 100' 1200 2900 3500 4100
  gives_targets --label-file '2 door|2 seater|4 door|2 door' '2 door' '2 seater' '4 door' '2 door'
  table y.csv '1200 kg' '900 kg' '1.5 t' '2 t'
  refuses 1 'line 1: "1200 kg" is not a finite number' convoy shard x.csv --regress-file y.csv -o other
}
