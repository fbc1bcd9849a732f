#!/usr/bin/env bats
# convoy shard on text. In the tokenizer `words`, the ids from 1 are: [CLS] [SEP] good fine bad dull the film

# shellcheck disable=SC2154  # `run` sets output and stderr
load ../helpers/fixtures
load ../helpers/records
load ../helpers/texts

@test "a column of text becomes tokens, with targets, weights and ids as in any table" {
  table t.csv n,t,y,w,other 'a,good film,yes,2,7' 'b,"the ""odd""' 'film",no,0.5,8' 'c,bad,no,1,9'
  shards t.csv --text t --tokenizer words --label y --weight w --id n
  says 'other: ignored'
  says '3 texts gave 14 tokens'
  stores n,1,2,3,4,5,6,7,y,w a,1,3,8,2,-1,-1,-1,yes,2 b,1,7,0,0,0,8,2,no,0.5 c,1,5,2,-1,-1,-1,-1,no,1
  describes data '.input == "tokens" and .tokens == 14 and .longest == 7 and .truncated == 0 and .max_length == 16'
  shards t.csv --text t --tokenizer words --regress w,other
  describes data '.targets == ["w", "other"]'
  shards t.csv --text t --tokenizer words --labels n
  describes data '.labels == {"a": 1, "b": 1, "c": 1}'
  table y.txt cat dog cat
  shards t.csv --text t --tokenizer words --label-file y.txt
  describes data '.classes == {"cat": 2, "dog": 1}'
  succeeds convoy shard reviews.csv --text review --tokenizer words --regress stars --group liked --split a=0.5,b=0.5 -o split
  describes split/a '.samples == 40 and .target_statistics.std == [0]'
}

@test "CSV, TSV and JSON Lines give the same tokens, and a text keeps its own white space" {
  table t.csv t,y '" é' '",a' 'NA,b' '"#,""",a' 'Total,b'
  expected=('1,2,3,4,5,y' '32,195,169,10,-1,a' '78,65,-1,-1,-1,b' '35,44,34,-1,-1,a' '84,111,116,97,108,b')
  sed 's/$/\r/' t.csv | iconv -t UTF-16 | gzip >windows.csv.gz
  sed -E 's/,(.)$/\t\1/' t.csv | sed 's/^"#\t"/"#,"/' >t.tsv
  table t.jsonl '{"t": " \u00e9\n", "y": " a"}' '{"t": "NA", "y": "b"}' '{"t": "#,\"", "y": "a"}' '{"y": "b", "t": "Total"}'
  for file in t.csv windows.csv.gz t.tsv t.jsonl; do
    shards $file --text t --label y --tokenizer bytes
    stores "${expected[@]}"
  done
}

@test "a TSV whose quotes may be only text is refused until --quoting says which" {
  printf 't\ty\n"good\ta\nfine\tb\nbad"\ta\ndull\tb\n' >t.tsv
  refuses 1 'line 2: a quote opens here' convoy shard t.tsv --text t --label y --tokenizer words -o data
  says 'pass --quoting none'
  shards t.tsv --text t --label y --tokenizer words --quoting none
  describes data '.samples == 4'
  shards t.tsv --text t --label y --tokenizer words --quoting csv
  describes data '.samples == 2'
  # A row that only quoting explains settles it.
  printf '"the\nfilm"\tb\n' >>t.tsv
  shards t.tsv --text t --label y --tokenizer words
  describes data '.samples == 3'
}

@test "an empty text in a table of one column is a sample, and a blank line is none" {
  table t.csv t good '""' '' bad
  shards t.csv --text t --tokenizer words --header
  describes data '.samples == 3'
}

@test "lists in JSON name a sample's labels" {
  table t.jsonl '{"t": "good", "y": ["a", "b"]}' '{"t": "bad", "y": []}' '{"t": "dull", "y": ["b"]}'
  shards t.jsonl --text t --labels y --tokenizer words
  describes data '.samples == 3 and .labels == {"a": 1, "b": 2}'
  table t.jsonl '{"t": "good", "y": [0, 1]}' '{"t": "bad", "y": [27]}'
  shards t.jsonl --text t --labels y --tokenizer words
  describes data '.labels == {"0": 1, "1": 1, "27": 1}'
}

@test "shards within a folder of texts are not taken for texts" {
  mkdir shelf
  echo 'the good film' >shelf/one.txt
  convoy shard shelf --tokenizer bytes --context 4 -q -o shelf/data
  succeeds convoy shard shelf --tokenizer bytes --context 4 -o again
  says '1 text gave'
}

@test "Parquet gives the tokens that JSON Lines does, on any number of threads" {
  with_arrow '
rows = [{"t": f" text {row}\n" * (row % 50 + 1), "y": row % 2} for row in range(6000)]
save("t.parquet", t=[row["t"] for row in rows], y=[row["y"] for row in rows])
open("t.jsonl", "w").write("".join(json.dumps(row) + "\n" for row in rows))'
  convoy shard t.jsonl --text t --label y --tokenizer bytes --threads 1 -o one
  convoy shard t.jsonl --text t --label y --tokenizer bytes --threads 3 -o three
  convoy shard t.parquet --text t --label y --tokenizer bytes --threads 3 -o parquet
  diff -r one three
  diff -r one parquet
}

@test "pairs are joined by the tokenizer's template, and truncated texts are counted" {
  table t.csv a,b,y 'good,bad film,0' 'the film the film,dull,1'
  shards t.csv --text a --text b --label y --tokenizer words --max-length 6
  says '1 of the 2 texts is truncated to 6 tokens'
  stores 1,2,3,4,5,6,y 1,3,2,5,8,2,0 1,7,8,2,6,2,1
  describes data '.truncated == 1 and .text == ["a", "b"]'
  refuses 2 'leaves no room' convoy shard t.csv --text a --text b --tokenizer words --max-length 3 -o out
  { echo t,y && echo a,1 && printf '"' && yes 'long text' | head -c 3000000 && echo '",0'; } >long.csv
  shards long.csv --text t --label y --tokenizer bytes
  describes data '.truncated == 1 and .longest == 512'
}

@test "an empty text is kept if it has special tokens, is otherwise a bad sample, and is not joined" {
  table t.csv t,y good,a ,b bad,b
  shards t.csv --text t --label y --tokenizer words
  says '1 of the 3 texts is empty'
  stores 1,2,3,y 1,3,2,a 1,2,-1,b 1,5,2,b
  refuses 1 't.csv, line 3: the text is empty' convoy shard t.csv --text t --label y --tokenizer bytes -o out
  shards t.csv --text t --label y --tokenizer bytes --skip-bad
  describes data '.samples == 2'
  shards t.csv --text t --tokenizer bytes --context 5
  says 'empty, and left out'
  stores 1,2,3,4,5 103,111,111,100,256 98,97,100,-1,-1
}

@test "--context joins files with the end-of-text token, and loses only a lone last token" {
  mkdir -p corpus/deep
  printf 'first é\n' >corpus/a.txt
  printf 'second\nfile' >corpus/deep/b.md
  : >corpus/empty.txt
  printf '\0\0' >corpus/.DS_Store
  for context in 4 5 7; do
    shards corpus --tokenizer bytes --context $context
    convoy inspect data --npy ids.npy --force
    texts holds_bytes ids.npy $context corpus/a.txt corpus/deep/b.md
  done
  describes data '.next_token and .tokens == 21'
  mv data clean
  printf 'first é\r\n' | iconv -t UTF-16 >a.txt
  printf '\xef\xbb\xbfsecond\r\nfile' | xz >b.txt.xz
  shards a.txt b.txt.xz --tokenizer bytes --context 7
  diff -r clean data
  iconv -t CP1252 corpus/a.txt >a.txt
  refuses 1 'a.txt, line 1' convoy shard a.txt --tokenizer bytes --context 7 -o out
  shards - corpus/deep --tokenizer bytes --context 7 --encoding CP1252 <a.txt
  diff -r clean data
  refuses 1 'end-of-text token' convoy shard corpus --tokenizer words --context 7 -o out
}

@test "a large file is cut between words and characters, to the same shards on any number of threads" {
  yes 'the film was very good é' | head -n 350000 >large.txt || true
  sed 's/$/\r/' large.txt >windows.txt
  convoy shard large.txt --tokenizer bytes --context 1000 --no-shuffle --threads 1 -o one
  convoy shard windows.txt --tokenizer bytes --context 1000 --no-shuffle --threads 3 -o three
  diff -r one three
  convoy inspect one --npy ids.npy
  texts holds_bytes ids.npy 1000 large.txt
  head -n 40000 large.txt >shorter.txt
  shards shorter.txt --tokenizer words --context 6
  [[ $(convoy inspect data --csv | sed 1d | uniq -c | tr -s ' ') == ' 40000 7,8,10,11,3,0' ]]
}

@test "class folders give a sample for each file" {
  mkdir -p train/pos train/neg new
  echo good >train/pos/1.txt
  echo 'fine film' >train/pos/2.txt
  echo bad >train/neg/1.txt
  echo 'not a sample' >train/urls.txt
  shards train --tokenizer words
  says 'leaving out .*urls.txt'
  stores id,1,2,3,4,label neg/1.txt,1,5,2,-1,neg pos/1.txt,1,3,2,-1,pos pos/2.txt,1,4,8,2,pos
  mv data first
  echo dull >new/a.txt
  shards new --like first
  stores id,1,2,3 a.txt,1,6,2
  mkdir both
  cp -r train both/train
  cp -r train both/test
  refuses 1 'look like splits' convoy shard both --tokenizer words -o out
  shards both --tokenizer words --label 2
  describes data '.classes == {"neg": 2, "pos": 4}'
}

@test "--like brings the tokenizer, the columns and the length, from shards or a model" {
  convoy shard reviews.csv --text review --label liked --id name --tokenizer words --max-length 5 -o first
  convoy train --data first --model bag.txtpb --steps 1 -q -o run
  convoy shard story.txt --tokenizer bytes --context 9 -o story
  rm -r words
  table new.csv Review,liked 'good good good good,YES'
  table bare.csv review 'the film'
  for like in first run run/model.safetensors; do
    shards new.csv --like $like
    stores 1,2,3,4,5,liked 1,3,3,3,2,yes
    shards bare.csv --like $like
    stores 1,2,3,4 1,7,8,2
    shards new.csv --tokenizer $like --text review
    stores 1,2,3,4,5,6 1,3,3,3,3,2
  done
  succeeds convoy shard story.txt --like story -o again
  diff -r story again
  shards new.csv --like story --text review --label liked
  describes data '.longest == 9 and .classes == {"YES": 1}'
  refuses 2 'not the one that --like' convoy shard new.csv --like run --tokenizer bytes -o out
  refuses 2 'has no column "review"' convoy shard <(printf 'a,b\nx,y\n') --like run -o out
}

@test "shards of one tokenizer make one data set however it is spelt, and those of another are refused" {
  convoy shard reviews.csv --text review --label liked --tokenizer words --max-length 5 -o short
  cp -r words spelt
  jq . words/tokenizer.json >spelt/tokenizer.json
  convoy shard reviews.csv --text review --label liked --tokenizer spelt/tokenizer.json --shards 3 -o long
  succeeds convoy inspect short long --json
  holds '.samples == 160 and .longest == 12 and .truncated == 80'
  convoy shard reviews.csv --text review --label liked --tokenizer bytes -o other
  fails 1 'another tokenizer' convoy inspect short other
}

@test "options and inputs that do not suit text are refused, and free text gets a hint" {
  refuses 2 'text needs --tokenizer' convoy shard reviews.csv --text review -o out
  refuses 2 'named as a table' convoy shard reviews.csv --tokenizer words --context 8 -o out
  says 'hint: .*--text'
  shards reviews.csv --tokenizer words --context 8 --format text
  text=(convoy shard reviews.csv --tokenizer words --text review -o out)
  refuses 2 'takes no other target' "${text[@]}" --context 8 --label liked
  refuses 2 'cannot go together' "${text[@]}" --context 8 --max-length 8
  refuses 2 '--id cannot go with it' "${text[@]}" --context 8 --id name
  refuses 2 'more than twice' "${text[@]}" --text name --text liked
  refuses 2 'both --text and --label' "${text[@]}" --label review
  refuses 2 '--numeric does not apply' "${text[@]}" --numeric stars
  refuses 2 '--regress does not apply' convoy shard story.txt --tokenizer words --regress y -o out
  tar cf story.tar story.txt
  refuses 1 'is an archive' convoy shard story.tar --tokenizer words --context 8 -o out
  iconv -t UTF-16LE story.txt >wide.txt
  refuses 1 'zero bytes' convoy shard wide.txt --tokenizer words --context 8 -o out
  { echo t,y && seq -f 'this is text number %g,1' 30; } >free.csv
  refuses 1 'no column left' convoy shard free.csv --label y -o out
  says 'hint: .*--text'
  says 't: dropped .*--text and --tokenizer'
  convoy shard reviews.csv --label liked --drop review -o table
  refuses 2 'and not text' convoy shard reviews.csv --like table --tokenizer words --text review -o out
  refuses 2 'has no tokenizer' convoy shard reviews.csv --tokenizer table --text review -o out
}
