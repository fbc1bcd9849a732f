#!/usr/bin/env bash
# How v3/ was made. Usage: make-v3.bash CONVOY, which writes version 2 of the shard, model and checkpoint formats.
set -euo pipefail
mkdir "$(dirname "$0")/v3"
golden=$(cd "$(dirname "$0")/v3" && pwd)
convoy=$(realpath "$1")
work=$(mktemp -d)
cd "$work"

# The volume repeats a short pattern, so that its tiles are small.
"${CONVOY_PYTHON:-/usr/bin/python3}" - <<'END'
import numpy as np

random = np.random.default_rng(0)
volume = np.resize(random.integers(9, size=17), (70, 90, 85)).astype("float32")
np.save("volume.npy", volume)
np.save("mask.npy", np.where(volume == 0, -1, 255 * (volume > 4)))
signal, scalars = random.random((12, 2, 9), "float32"), random.random((12, 3), "float32")
np.savez("events.npz", signal=signal, scalars=scalars, tags=scalars > 0.5, w=random.random(12))
END
"$convoy" shard volume.npy --layout dhw --label-file mask.npy --ignore-label -1 -o - >masks.shard
"$convoy" shard events.npz --array signal --array scalars --layout signal=ncl --labels tags --weight w -o - >labels.shard

train=(train --steps 6 --optimizer sgd --threads 1 --keep 0)
"$convoy" "${train[@]}" --data labels.shard --model mlp:4:tanh --batch-size 5 -o labels
masks=(--data masks.shard --model "unet:2,2" --patch 24 --augment "hflip,dflip" --loss cross-entropy+dice --resume -o masks)
"$convoy" "${train[@]}" "${masks[@]}" --time-limit 0.001s || [[ $? -eq 75 ]]
cp -r masks "$golden/paused"
sed -i "s|$work|/gone|" "$golden/paused/config.toml"
"$convoy" "${train[@]}" "${masks[@]}"
for name in masks labels; do
  cp "$name.shard" "$golden"
  cp "$name/model.safetensors" "$golden/$name.safetensors"
  "$convoy" eval "$name" --data "$name.shard" --json >"$golden/$name.json"
done

rm -r "$work"
