#!/usr/bin/env bash
# How the files of text in v3/ were made. Usage: make-text.bash CONVOY
set -euo pipefail
golden=$(cd "$(dirname "$0")/v3" && pwd)
convoy=$(realpath "$1")
work=$(mktemp -d)
cd "$work"

"${CONVOY_PYTHON:-/usr/bin/python3}" "$golden/../../cli/helpers/texts.py" write 12
"$convoy" shard reviews.csv --text review --text name --label liked --tokenizer words --max-length 12 -o - >pairs.shard
"$convoy" shard story.txt --tokenizer bytes --context 32 -o - >story.shard
for pair in pairs:bag story:attention; do
  name=${pair%:*}
  "$convoy" train --data "$name.shard" --model "${pair#*:}.txtpb" --steps 20 --lr 0.03 --threads 1 --keep 0 -o "$name"
  cp "$name.shard" "$golden"
  cp "$name/model.safetensors" "$golden/$name.safetensors"
  "$convoy" eval "$name" --data "$name.shard" --json >"$golden/$name.json"
done
cp reviews.csv "$golden/pairs.csv"

rm -r "$work"
