#!/usr/bin/env bash
# How v1/ was made, with the tools of commit 75d4e93 on PATH. Its recipes are the .txtpb and .toml files there.
set -euo pipefail
golden=$(cd "$(dirname "$0")/v1" && pwd)
python=${CONVOY_PYTHON:-/usr/bin/python3}
work=$(mktemp -d)
cd "$work"
cp "$golden"/{net.txtpb,branches.txtpb,train.toml} .

# keep FILE...: copies files and folders into v1/. The folder that they record becomes one that is not there.
keep() {
  cp -r --parents "$@" "$golden"
  (cd "$golden" && find "$@" \( -name '*.toml' -o -name '*.json' \) -exec sed -i "s|$work|/gone|" {} +)
}

# paused COMMAND...: a run that takes 5 steps, one in each job.
paused() {
  for _ in {1..5}; do "$@" --resume --time-limit 0.001s || [[ $? -eq 75 ]]; done
}

# Arrays: 24 images of two channels, each with one bright row, column or diagonal.
"$python" - <<'END'
import numpy as np

images = np.zeros((24, 2, 6, 6), "uint8")
for i, image in enumerate(images):
    line = [np.s_[i // 4, :], np.s_[:, i // 4], np.diag_indices(6)][i % 3]
    image[i % 2][line] = 100 + 5 * i
np.save("x.npy", images)
np.save("y.npy", np.array(["row", "column", "diagonal"] * 8))
END
convoy shard x.npy --label-file y.npy -o - >data.shard
convoy train --config train.toml --data data.shard --model net.txtpb -o run
convoy train --data data.shard --model branches.txtpb --steps 20 --lr 0.01 -o branches-run
cp run/model.safetensors .
cp branches-run/model.safetensors branches.safetensors
convoy eval model.safetensors --data data.shard --device reference --json >score.json
convoy eval branches.safetensors --data data.shard --device reference --json >branches-score.json
keep data.shard {model,branches}.safetensors {,branches-}score.json

# A table, sparse rows and image files, each with a model and its predictions.
printf 'name,size,kind,class\na,1.5,x,no\nb,,y,yes\nc,4,,no\nd,-2,y,yes\n' >table
printf '1 1:0.5 7:2\n-1 3:4\n1 7:-1\n' >sparse
mkdir -p images/{dark,light}
"$python" -c 'from PIL import Image
Image.new("RGB", (6, 4), (10, 20, 90)).save("images/dark/a.png")
Image.new("L", (5, 8), 200).save("images/light/b.jpg")'
convoy shard table --id name --label class -o - >table.shard
convoy shard sparse -o - >sparse.shard
convoy shard images -o - >images.shard
for kind in table sparse images; do
  size=()
  [[ $kind != images ]] || size=(--image-size 2)
  convoy train --data $kind.shard --model linear "${size[@]}" --lr 0.1 -o $kind-run
  cp $kind-run/model.safetensors $kind.safetensors
  convoy eval $kind.safetensors --data $kind.shard --predictions $kind.csv
  keep $kind.{shard,safetensors,csv}
done

# Sparse rows of so many columns that their model has std_base64. It starts from zeros, so that it compresses.
printf '1 1:0.5 4200000:2\n-1 3:4\n1 4200000:8\n' >wide
convoy shard wide -o - >wide.shard
PYTHONPATH=$golden/../../cli/helpers "$python" -B -c 'import pathlib, numpy, tensors
zeros = {"0.weight": numpy.zeros((2, 4200000), "f4"), "0.bias": numpy.zeros(2, "f4")}
tensors.write_tensors(pathlib.Path("zeros.safetensors"), zeros)'
convoy train --data wide.shard --model linear --init zeros.safetensors --normalize auto --lr 0.1 --keep 0 -o wide-run
convoy eval wide-run --data wide.shard --predictions wide.csv
xz <wide-run/model.safetensors >wide.safetensors.xz
keep wide.{shard,csv,safetensors.xz}

# Images that are stored as lists of their lit pixels.
printf 'event,row,column,value,kind\na,0,0,1.5,track\na,1,1,2,track\nb,,,,none\nc,127,126,-4,track\n' >hits
convoy shard hits --coordinates 128 --label kind --no-shuffle -o - >events.shard
keep events.shard

# A paused run for each strategy, and the model with which that release finished it.
while read -r name ranks options; do
  read -ra train <<<"mpirun --oversubscribe -np $ranks convoy train --data data.shard --threads 1 --keep 1 $options"
  paused "${train[@]}" -o "paused/$name" </dev/null
  keep "paused/$name"
  "${train[@]}" --resume -o "paused/$name" </dev/null
  cp "paused/$name/model.safetensors" "paused/$name.safetensors"
  keep "paused/$name.safetensors"
done <<'END'
allreduce 2 --config train.toml --model net.txtpb --val data.shard
reproducible 2 --model mlp:4 --steps 12 --batch-size 7 --lr 0.01 --reproducible --micro-batch 2
powersgd 2 --model mlp:16 --steps 12 --batch-size 7 --lr 0.01 --compress powersgd:1
average 2 --model mlp:4 --steps 12 --batch-size 7 --lr 0.01 --sync average --sync-every 2 --outer-momentum 0.5
async 2 --model mlp:4 --steps 12 --batch-size 7 --lr 0.01 --sync async --staleness 0
hogwild 1 --model mlp:4 --steps 12 --batch-size 7 --lr 0.01 --sync hogwild
END

# A sweep after the first of two trials, and a run in parts after the first of two rounds, with its unbroken model.
convoy sweep -o sweep --param lr=0.01 --param lr=0.1 -- \
  train --data data.shard --val data.shard --model linear --epochs 2 --keep 0
keep sweep/sweep.json sweep/trial-0001/{trial.json,best.safetensors}
convoy submit --scheduler local --parts 2 --rounds 2 -- train --data data.shard --model linear --epochs 2 --lr 0.1 -o parts
cp parts/model.safetensors parts.safetensors
sed -i 2d parts/metrics.jsonl
keep parts.safetensors parts/{rounds.json,metrics.jsonl,round-0001/model.safetensors}

rm -r "$work"
