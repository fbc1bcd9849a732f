#!/usr/bin/env bats
# How the text, numbers and names in a table's cells are read
# shellcheck disable=SC2016  # dollars are currency

# shellcheck disable=SC2154  # `run` sets output and stderr
load ../helpers/fixtures
load ../helpers/tables

# column FILE PYTHON: a column x with that expression for each i from 0 to 199, and a label y.
column() {
  "$CONVOY_PYTHON" -c "
import csv, sys
csv.writer(sys.stdout).writerows([('x', 'y'), *(($2, i % 2) for i in range(200))])" >"$1"
}

@test "text in another encoding is refused with its line, and read with --encoding" {
  local encoding word
  for encoding in GBK:故障 CP932:故障 CP1251:брак CP1250:żółć CP1252:café; do
    word=${encoding#*:}
    table plain.csv x,y 1,ok "2,$word"
    iconv -f UTF-8 -t "${encoding%:*}" plain.csv >t.csv
    refuses 1 't.csv, line 3: .* is not text in UTF-8' convoy shard t.csv --label y -o other
    says 'hint: .*--encoding'
    shards t.csv --label y --encoding "${encoding%:*}"
    stores x,y 1,ok "2,$word"
  done
  refuses 2 'there is no encoding "klingon"' convoy shard t.csv --encoding klingon -o other
  iconv -f UTF-8 -t UTF-16BE plain.csv >t.csv
  refuses 1 't.csv' convoy shard t.csv --label y -o other
  says 'hint: .*--encoding'
  same_table plain.csv t.csv --encoding UTF-16BE
  iconv -f UTF-8 -t UTF-16 plain.csv >t.csv
  same_table plain.csv t.csv --encoding GBK
}

@test "characters that straddle the reader's buffers survive, and a bad byte far down has its true line" {
  { echo x,y && seq 60000 | sed 's/$/.5,故障é/'; } >t.csv
  iconv -f UTF-8 -t GB18030 t.csv >other.csv
  same_table t.csv other.csv --encoding GB18030
  printf '1,\xe9\n' >>t.csv
  refuses 1 't.csv, line 60002: ' convoy shard t.csv --label y -o other
}

@test "the whole file decides the decimal mark" {
  { echo 'x;y' && seq 200000 | sed 's/.*/7;a/' && echo '1,250;b'; } >t.csv
  refuses 1 'line 200002: "1,250" could be 1250 or 1.25' convoy shard t.csv --label y -o other
  { echo 'x;y' && echo '1,250;b' && seq 200000 | sed 's/.*/7;a/' && echo '0,5;b'; } >t.csv
  shards - --label y < <(cat t.csv)
  [[ $(convoy inspect data --csv | sed -n 2p) == 1.25,b ]]
}

@test "--like remembers the decimal mark, unless the new file shows another" {
  table t.csv 'x;y' '8.553,5;a' '4.120,25;b'
  succeeds convoy shard t.csv --label y -o first
  table new.csv x 5.250
  shards new.csv --like first
  stores x 5250
  table new.csv x,y 5.250,a 0.5,b
  shards new.csv --like first
  stores x,y 5.25,a 0.5,b
  table new.csv x,y 5.250,a
  refuses 1 '"5.250" could be 5.25 or 5250' convoy shard new.csv --like first -o other
}

@test "numbers as accounts, spreadsheets and Fortran write them are numbers" {
  table t.csv x '(12.50)' 25.2- "'-3" '"($1,200.00)"' '="007"' 1.5D+03 '−4 %' '₹ 8' None - '#DIV/0!'
  shards t.csv
  stores x -12.5 -25.2 -3 -1200 7 1500 -0.04 8 '""' '""' '""'
}

@test "numbers with one unit are numbers, and another unit is an error, under --like too" {
  column t.csv 'f"{i / 4} mm"'
  column plain.csv 'i / 4'
  same_table plain.csv t.csv
  says 'x: number, in mm'
  table new.csv x,y '3.9 cm,1'
  refuses 1 'line 2: .* numbers in mm, but has "3.9 cm"' convoy shard new.csv --like data -o other
  echo '3.9 cm,1' >>t.csv
  refuses 1 'line 202: .*"3.9 cm"' convoy shard t.csv -o other
}

@test "values that hold numbers are never dropped as free text" {
  local values
  for values in '" ".join(str(i * j % 256) for j in range(900))' 'f"[{i / 7}, {i}]"' 'f"{i}" + [" g", " kg"][i % 2]' \
    'f"{i // 12} ft {i % 12}"' 'f"<{i}" if i % 3 else i' 'f"EUR {i}.50"' 'f"USD {i}"' 'f"tensor({i / 7})"'; do
    column t.csv "$values"
    refuses 1 't.csv, line [23]: the column "x" has values such as' convoy shard t.csv --label y -o other
    says 'hint: .*--categorical "x".*--drop "x"'
  done
}

@test "ids and prose are dropped" {
  local values
  for values in 'f"{i * 7919 % 10000}-{i:X}Q"' 'f"CUST_{i}"' 'f"user{i}@example.org"' 'f"{i} {chr(65 + i % 26)}ill Road"'; do
    column t.csv "$values"
    shards t.csv
    says 'x: dropped as ids or free text'
  done
}

@test "inf among numbers is an error however common, and None is missing" {
  column t.csv '["inf", 1, 2][i % 3]'
  refuses 1 'line 2: .* is of numbers, but has "inf"' convoy shard t.csv --label y -o other
  column t.csv '["None", 1, 2][i % 3]'
  shards t.csv --label y
  says 'x: number, 67 missing'
}

@test "years and ages that rise with the rows are features" {
  { echo year,age,y && for i in {1..18}; do echo "$((1959 + i)),$i,$((i * i))"; done; } >t.csv
  shards t.csv --regress y
  describes data '.columns == ["year", "age"]'
}

@test "thousands of codes that repeat are categories, and past 10,000 that is a question" {
  { echo code,y && seq 0 11999 | awk '{ print "K" $1 % 3000 "," $1 % 2 }'; } >t.csv
  shards t.csv --label y
  says 'code: 3,000 categories'
  { echo code,y && seq 0 39999 | awk '{ print "K" $1 % 12000 "," $1 % 2 }'; } >t.csv
  refuses 1 '"code" has 12,000 distinct values that repeat, such as "K0"' convoy shard t.csv --label y -o other
}

@test "a last row of totals is left out or refused, but a category called Total is kept" {
  { echo kind,x,z && for i in {1..12}; do echo "k$((i % 2)),$((i * 7 % 13)),2.5"; done; } >plain.csv
  { cat plain.csv && echo Total,78,30; } >t.csv
  same_table plain.csv t.csv
  says 'its last row is a total, and is left out'
  { cat plain.csv && echo ,78,30; } >t.csv
  refuses 1 'line 14: this last row is a total' convoy shard t.csv -o other
  { cat plain.csv && echo 'k1 Total,40,15' && echo k0,1,2; } >t.csv
  refuses 1 'line 14: with "k1 Total" .* a row of totals' convoy shard t.csv -o other
  table t.csv kind,x Men,1 Total,3 Men,2 Total,4
  shards t.csv
  stores kind,x Men,1 Total,3 Men,2 Total,4
}

@test "names are one whatever their case, accents' form or spaces, but a and A stay apart" {
  table t.csv c,y True,$'cafe\u0301' TRUE,café True,$'café\u00a0' False,a False,A
  shards t.csv --label y
  says 'reading "TRUE" as "True"'
  stores c,y True,café True,café True,café False,a False,A
  mv data first
  table new.csv c,y FALSE,CAFÉ
  shards new.csv --like first
  stores c,y False,café
  shards t.csv --label y --categorical c
  says 'c: 3 categories'
}

@test "Unix times and long codes keep their differences" {
  table t.csv time,code 1700000000.25,100000001 1700000000.5,100000002
  shards t.csv
  stores time,code 1700000000.25,100000001 1700000000.5,100000002
}

@test "a row of units, names of groups and Markdown's fences are no data" {
  table plain.csv x,z,y 1.5,2,a 2.5,4,b 0.5,3,a
  table t.csv x,z,y 'mm,[kg],' 1.5,2,a 2.5,4,b 0.5,3,a
  same_table plain.csv t.csv
  says 'the data start on line 3, below units'
  table t.csv '```csv' Sizes,,Kind x,z,y １．５,2,a 2.5,4,b 0.5,3,a '```'
  same_table plain.csv t.csv
  table t.csv 'Survey, 2024' '' x 1.5 2.5
  shards t.csv
  stores x 1.5 2.5
}

@test "only the columns that are read as numbers decide the decimal mark" {
  table t.csv len,name 6.213,benzene '4.903,"1,3 butadiene"' 5.861,water
  shards t.csv
  [[ $(convoy inspect data --csv | sed -n 2p) == 6.213,benzene ]]
  table t.csv 'Firmware;2.10' 'price;engine;y' '2,109;Diesel;a' '1,899;1.6 TDI;b' '1,799;Petrol;a'
  refuses 1 '"2,109" could be' convoy shard t.csv --label y -o other
  table t.csv len,tags '6.213,"1,3"' '4.903,"2,5"'
  refuses 1 '"6.213" could be' convoy shard t.csv -o other
  shards t.csv --drop tags
  stores len 6.213 4.903
}

@test "a later file has the first one's decimal mark unless it shows its own" {
  table a.csv $'x\ty' $'6.412,5\ta'
  table b.csv $'x\ty' $'9.519\tb'
  shards a.csv b.csv --label y
  stores x,y 6412.5,a 9519,b
}

@test "amounts in several currencies are refused" {
  table t.csv x '$5' €6 '$7'
  refuses 1 '"x" has amounts in several currencies' convoy shard t.csv -o other
}

@test "a long code far down keeps the digits of the rows above it too" {
  { echo x,z && seq 90000 | sed 's/$/.123456789,7/' && echo 1,100000001; } >t.csv
  shards t.csv
  [[ $(convoy inspect data --csv | sed -n '2p;$p' | xargs) == '1.123456789,7 1,100000001' ]]
}
