#!/usr/bin/env bash
# How v2/ was made. Usage: make-v2.bash OLD NEW, which are the `convoy` of commit 75d4e93 and one that has sample order 2.
set -euo pipefail
golden=$(cd "$(dirname "$0")/v2" && pwd)
old=$(realpath "$1")
new=$(realpath "$2")
work=$(mktemp -d)
cd "$work"

# Each row repeats one value, so that the shard is small.
"${CONVOY_PYTHON:-/usr/bin/python3}" - <<'END'
import numpy as np

rows = np.arange(9000)
np.save("x.npy", np.repeat(1 + rows[:, None] % 7, 2000, axis=1).astype("float32"))
np.save("y.npy", (rows // 100).astype("float32"))
END
"$old" shard x.npy --regress-file y.npy --no-shuffle -o - >large.shard

train=(train --config "$golden/train.toml" --data large.shard --threads 1 --keep 0)
for _ in 1 2; do "$old" "${train[@]}" --resume --time-limit 0.001s -o paused || [[ $? -eq 75 ]]; done
rm -f paused/resume-previous.safetensors
cp -r large.shard paused "$golden"
sed -i "s|$work|/gone|" "$golden/paused/config.toml"

"$old" "${train[@]}" --resume -o paused
cp paused/model.safetensors "$golden/order-1.safetensors"
"$new" "${train[@]}" -o run
cp run/model.safetensors "$golden/order-2.safetensors"

rm -r "$work"
