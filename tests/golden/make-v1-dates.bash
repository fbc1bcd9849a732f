#!/usr/bin/env bash
# How v1/dates.* were made. Usage: make-v1-dates.bash FOLDER, with convoy on PATH.
set -euo pipefail

out=$(realpath "$1")
work=$(mktemp -d)
cd "$work"
{
  echo moment,code,y
  for ((row = 0; row < 48; row++)); do
    echo "$(date -u -d "@$((1700000000 + row * 30011))" +%FT%T),$((100000001 + row % 4)),$((1000000000 + row + row % 4 * 5))"
  done
} >dates.csv
convoy shard dates.csv --regress y --no-shuffle -o data
convoy train --data data --model linear --steps 300 --lr 0.05 -o run
cp data/*.shard "$out/dates.shard"
cp run/model.safetensors "$out/dates.safetensors"
convoy eval run --data data --predictions "$out/dates.csv"
printf 'moment,code\n2023-11-20T10:00:00,1\n2023-11-21T10:00:00,2\n' >other.csv
convoy shard other.csv --like run -o - >"$out/dates-other-scale.shard"
rm -r "$work"
