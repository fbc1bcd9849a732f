#!/usr/bin/env bats
# How the dates and times in a table are read

# shellcheck disable=SC2154  # `run` sets output and stderr
load ../helpers/fixtures
load ../helpers/tables

# dated FILE FORMAT [SECONDS]: 300 random moments, at multiples of SECONDS, as Python's strftime writes them.
dated() {
  "$CONVOY_PYTHON" -c '
import csv, datetime, random, sys
random.seed(0)
step = int(sys.argv[2])
start = datetime.datetime(2019, 1, 1, tzinfo=datetime.timezone.utc)
moments = [start + datetime.timedelta(seconds=random.randrange(10**8) // step * step) for _ in range(300)]
if "%z" in sys.argv[1]:
    moments = [m.astimezone(datetime.timezone(datetime.timedelta(minutes=30 * random.randint(-20, 20)))) for m in moments]
csv.writer(sys.stdout).writerows([("when", "x"), *((m.strftime(sys.argv[1]), i % 7) for i, m in enumerate(moments))])
' "$2" "${3:-86400}" >"$1"
}

@test "dates in their usual spellings are the same dates" {
  local format
  dated iso.csv %Y-%m-%d
  for format in %d/%m/%Y %-m/%-d/%Y %m/%d/%y %d-%m-%y %d.%m.%Y %Y/%m/%d %Y%m%d %d-%b-%y '%B %-d, %Y' '%a, %d %b %Y' \
    %d%^b%Y '%A %-d %B %Y' %Y年%-m月%-d日 '%Y-%m-%d 00:00:00' %Y%m%dT000000; do
    echo "$format"
    dated t.csv "$format"
    same_table iso.csv t.csv
    says 'when: date(, with the .* first)?, from 2019-01-.* to 2022-'
  done
  cut -d, -f1 expected.csv | diff - <(cut -d, -f1 iso.csv)
}

@test "times in their usual spellings, and in any zone, are the same moments" {
  local format
  dated iso.csv '%Y-%m-%d %H:%M:%S' 1
  for format in %Y-%m-%dT%H:%M:%SZ '%Y-%m-%d %H:%M:%S.%f%z' '%-m/%-d/%Y %-I:%M:%S %p' '%d.%m.%Y, %H:%M:%S UTC' %c \
    '%d/%b/%Y:%H:%M:%S %z'; do
    echo "$format"
    dated t.csv "$format" 1
    same_table iso.csv t.csv
    says 'when: date and time'
  done
  dated clock.csv %H:%M 60
  dated t.csv '%-I:%M:%S %p' 60
  same_table clock.csv t.csv
  says 'when: time of day'
}

@test "months, quarters and weeks are their first days" {
  table iso.csv when 2021-04-01 2021-04-01 2021-04-01 2021-04-01 2021-01-04 2021-09-03
  table t.csv when 2021-04 '"Apr 2021"' 2021Q2 2021-Q2 2021-W01 '"Sept 3rd, 2021"'
  same_table iso.csv t.csv
}

@test "where day and month cannot be told apart, the error names --date-format" {
  table t.csv when,x 01/02/2024,1 01/03/2024,2
  refuses 1 't.csv, line 2: the date "01/02/2024" could have its day or its month first' convoy shard t.csv -o other
  says 'hint: .*--date-format %d/%m/%Y'
  shards t.csv --date-format %d/%m/%Y
  stores when,x 2024-02-01,1 2024-03-01,2
  shards t.csv --date-format %m/%d/%Y
  stores when,x 2024-01-02,1 2024-01-03,2
  table t.csv when,x 24-01-15,1 24-01-31,2
  refuses 1 'could start or end with the year' convoy shard t.csv -o other
  shards t.csv --date-format %y-%m-%d
  stores when,x 2024-01-15,1 2024-01-31,2
}

@test "a date far down, another column or --like settles the order, and two orders are an error" {
  { echo when,x && seq 90000 | sed 's|^|01/02/2024,|' && echo 13/02/2024,0; } >t.csv
  shards t.csv
  [[ $(convoy inspect data --csv | sed -n 2p) == 2024-02-01,1 ]]
  mv data first
  table new.csv when,x 03/04/2024,1
  shards new.csv --like first
  stores when,x 2024-04-03,1
  table new.csv start,end 03/04/2024,04/25/2024
  shards new.csv
  stores start,end 2024-03-04,2024-04-25
  echo 02/13/2024,0 >>t.csv
  refuses 1 'line 90002: .* has its day first, but t.csv, line 90003 has "02/13/2024"' convoy shard t.csv -o other
}

@test "--date-format reads other spellings, for one column or all, and --like remembers it" {
  table t.csv when,x '2024 day 032,5' '2024 day 033,6'
  shards t.csv --date-format '%Y day %j'
  stores when,x 2024-02-01,5 2024-02-02,6
  refuses 2 '--date-format "%Y week %j" fits no column' convoy shard t.csv --date-format '%Y week %j' -o other
  table t.csv when,x 01022024,15032024
  succeeds convoy shard t.csv --date-format when=%d%m%Y -o first
  shards t.csv --like first
  stores when,x 2024-02-01,15032024
}

@test "a date that does not exist is a bad sample" {
  dated t.csv %Y-%m-%d
  echo 2023-02-30,1 >>t.csv
  refuses 1 'line 302: the column "when" is of dates, but has "2023-02-30"' convoy shard t.csv -o other
  shards t.csv --skip-bad
  says 'skipped 1 bad sample of 301'
}

@test "one date does not overrule --date-format, and dots may have the month first" {
  table t.csv when,x 01/04/2021,1 02/04/2021,2 04/13/2021,3
  refuses 1 'line 4: the date "04/13/2021" has its month first' convoy shard t.csv --date-format %d/%m/%Y -o other
  table t.csv when,x 01.04.2021,1 04.13.2021,3
  shards t.csv
  stores when,x 2021-01-04,1 2021-04-13,3
}

@test "dates of an unknown spelling are neither dropped nor categories" {
  local format
  for format in %b-%y %-d-%b %Y-%j '%a %b %d 00:00:00 PDT %Y' '%-d. Okt %Y'; do
    dated t.csv "$format"
    refuses 1 't.csv, line 2: the column "when" has values such as' convoy shard t.csv -o other
    says 'hint: .*--date-format'
  done
  refuses 2 'has a week' convoy shard t.csv --date-format %G-%V -o other
}

@test "years of two digits run from 1950, and 24:00 is the next midnight" {
  table t.csv when,x '25/12/55,1' '25/12/05 24:00,2'
  shards t.csv
  table iso.csv when,x 1955-12-25,1 2005-12-26,2
  same_table iso.csv t.csv
  table t.csv when,x 25/12/50,1 25/12/49,2
  refuses 1 'their century is not clear' convoy shard t.csv -o other
}

@test "--like refuses times that gain or lose a zone" {
  table zoned.csv when,x 2024-01-01T09:00+09:00,1
  table plain.csv when,x 2024-01-01T09:00,1
  shards zoned.csv
  refuses 1 'has no zone, unlike those of --like' convoy shard plain.csv --like data -o other
  shards plain.csv
  refuses 1 'has a zone, unlike those of --like' convoy shard zoned.csv --like data -o other
}
