#!/usr/bin/env bats
# Which folders are classes, what they are called, and in which order.

load ../helpers/fixtures

# fill FOLDER...: puts an image of its own in each.
fill() {
  "$CONVOY_PYTHON" - "$@" <<'PYTHON'
import os, sys, zlib
from PIL import Image
for folder in map(os.fsencode, sys.argv[1:]):
    os.makedirs(folder, exist_ok=True)
    with open(folder + b"/1.png", "wb") as file:
        Image.frombytes("L", (2, 2), zlib.crc32(folder).to_bytes(4, "big")).save(file, "png")
PYTHON
}

@test "splits are known by their structure, in folders and archives" {
  fill capitals/{Training,Testing}/{cat,dog} german/{lernen,probe}/{cat,dog} german/neu \
    wrapped/{seg_a/seg_a,seg_b/seg_b}/{cat,dog} lone/known/{cat,dog} lone/new/images flat/{train,test1}
  tar cf german.tar german
  "$CONVOY_PYTHON" -m zipfile -c wrapped.zip wrapped
  for input in capitals german german.tar wrapped wrapped.zip lone; do
    fails 1 "folders in $input .* look like splits.* cat, dog" convoy shard "$input" -o out
  done
  fails 1 'look like splits' convoy shard flat -o out
  fill cells/{Images,masks}
  fails 1 'look like images and their masks' convoy shard cells -o out
  succeeds convoy shard wrapped/seg_a -o one
  describes one '.classes == {"cat": 1, "dog": 1}'
}

@test "--label says which level of folders has the classes, and --like remembers the classes" {
  fill pets/{cat,dog}/{indoors,outdoors}
  fails 1 'look like splits' convoy shard pets -o out
  says 'hint: .*--label 1; --label 2 pools'
  convoy shard pets --label 1 -o animals
  describes animals '.classes == {"cat": 2, "dog": 2}'
  convoy shard pets --label 2 -o places
  describes places '.classes == {"indoors": 2, "outdoors": 2}'
  convoy shard pets --like animals -o again
  describes again '.classes == {"cat": 2, "dog": 2}'
}

@test "class folders may have subfolders of their own" {
  fill tiny/{n01,n02,n03}/images patients/benign/p{1,2,3} patients/malignant/p{3,4,5} words/{valid,invalid}
  for input in tiny patients words; do convoy shard "$input" -o "$input.out"; done
  describes tiny.out '.classes == {"n01": 1, "n02": 1, "n03": 1}'
  describes patients.out '.classes == {"benign": 3, "malignant": 3}'
  describes words.out '.classes == {"invalid": 1, "valid": 1}'
}

@test "class folders and paired labels are named in NFC and trimmed, and other encodings need --encoding" {
  fill $'forms/cafe\xcc\x81' $'forms/caf\xc3\xa9 ' $'forms/tea\xc2\xa0' $'legacy/\xea\xee\xf2' legacy/dog pairs/{a,b}
  convoy shard forms -o forms.out
  describes forms.out '.classes == {"caf\u00e9": 2, "tea": 1}'
  tar cf legacy.tar legacy
  for input in legacy legacy.tar; do
    fails 1 "name in $input: .* is not text in UTF-8" convoy shard "$input" -o out
    says 'hint: .*--encoding'
    convoy shard "$input" --encoding CP1251 -o "$input.out"
    describes "$input.out" '.classes == {"кот": 1, "dog": 1}'
  done
  printf 'cafe\xcc\x81\n' >pairs/a/1.cls
  printf '\xef\xbb\xbfcaf\xc3\xa9\xc2\xa0\r\n' >pairs/b/1.cls
  convoy shard pairs -o pairs.out
  describes pairs.out '.classes == {"caf\u00e9": 2}'
}

# numbered_classes: the data sets "folders" and "arrays", and weights; see class_order.py.
numbered_classes() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/class_order.py"
  convoy shard numbered -o folders
  convoy shard twelve.npy --label-file twelve-labels.npy -o arrays
}

@test "weights from elsewhere have numbered folders in ImageFolder's order, and other labels by value" {
  numbered_classes
  for pair in text:folders value:arrays; do
    weights=${pair%:*} data=${pair#*:}
    succeeds convoy eval "$weights.onnx" --normalize unit --data "$data" --json
    holds '.accuracy == 1'
    succeeds convoy eval "$weights.safetensors" --model dense.txtpb --normalize unit --data "$data" --json
    holds '.accuracy == 1'
    convoy train --data "$data" --model "$weights.onnx" --normalize unit --lr 0 --steps 1 -o "$weights-1"
    convoy train --data "$data" --model dense.txtpb --init "$weights.safetensors" --normalize unit --lr 0 --steps 1 -o "$weights-2"
  done
  for model in {text,value}-{1,2}; do
    succeeds convoy eval "$model" --data folders --json
    holds '.accuracy == 1'
  done
  convoy train --data folders --model dense.txtpb --init five.safetensors --normalize unit --steps 1 -o new-head
  succeeds convoy eval new-head --data folders --json
  holds '.classes == [range(12) | tostring]'
}

@test "eval takes the other order of numbered classes if the weights' answers show it" {
  numbered_classes
  succeeds mpi 2 convoy eval text.onnx --normalize unit --data arrays --json
  holds '.accuracy == 1 and .classes[2] == "10" and .loss < 0.01'
  succeeds convoy eval value.onnx --normalize unit --data folders --predictions -
  says 'right only in the other order'
  [[ $(grep -cE '^([0-9]+)/1.png,\1,' <<<"$output") -eq 12 && ${#lines[@]} -eq 13 ]]
}
