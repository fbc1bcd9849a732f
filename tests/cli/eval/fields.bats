#!/usr/bin/env bats
# convoy eval on masks, weights, several labels and several inputs. tests/pytorch/test_metrics.py checks the scores.
# shellcheck disable=SC2154  # `run` sets output and stderr

load ../helpers/fixtures

setup_file() {
  mkdir "$BATS_FILE_TMPDIR/fields"
  cd "$BATS_FILE_TMPDIR/fields" || return
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/make_fields.py"
  convoy shard slides.npz --array x --layout nchw --label mask --weight w -o slides
  convoy shard cubes.npz --array x --layout ncdhw --label mask -o cubes
  convoy shard events.npz --array image --array scalars --layout image=nchw --labels tags --weight w -o events
  convoy train --data slides --val slides --model unet:4,8 --patch 16 --batch-size 4 --epochs 3 --lr 0.03 -o flat
  convoy train --data cubes --model unet:4,8 --patch 8 --batch-size 4 --steps 9 --lr 0.03 -o deep
}

with_fields() {
  cp -r "$BATS_FILE_TMPDIR"/fields/* .
}

numpy() {
  "$CONVOY_PYTHON" -c "from numpy import *; $1"
}

@test "masks, their logits and their scores are the same on 1 and 3 ranks" {
  with_fields
  for job in flat:slides deep:cubes; do
    eval=(convoy eval "${job%:*}" --data "${job#*:}" --json)
    rm -rf one three
    "${eval[@]}" --predictions one --npy one.npy --force --threads 2 >one.json
    mpi 3 "${eval[@]}" --predictions three --npy three.npy --force >three.json
    diff -r one three
    cmp one.npy three.npy
    cmp one.json three.json
  done
  lists one 1.npy 2.npy 3.npy
  numpy 'made = array([load(f"one/{row}.npy") for row in (1, 2, 3)]); import json
assert made.dtype == uint8 and array_equal(made, 255 * load("one.npy").argmax(1))
assert isclose(json.load(open("one.json"))["accuracy"], mean(made == load("cubes.npz")["mask"]), rtol=1e-12)'
}

@test "masks are predicted for data without them" {
  with_fields
  convoy eval flat --data slides --predictions known
  convoy shard slides.npz --array x --layout nchw -o bare
  succeeds convoy eval flat --data bare --predictions new/masks --json
  holds '.samples == 6 and .miou == null and .iou == null'
  says 'wrote 6 PNG files to new/masks'
  diff -r known new/masks
}

@test "files are named after ids, inside the folder, and no two alike" {
  with_fields
  numpy 'savez("named", x=load("slides.npz")["x"], name=["day1/a.tif", "day1/a.jpg", "../up", "/top", "b.png/c", "b"])'
  convoy shard named.npz --array x --layout nchw --id name -o named
  succeeds mpi 3 convoy eval flat --data named --predictions out
  says '1 sample of named would have the file of another'
  diff <(find out -type f | LC_ALL=C sort) <(printf 'out/%s.png\n' __/up b b.png_/c day1/a day1/a~2 top)

  mkdir linked elsewhere
  ln -s ../elsewhere linked/day1
  refuses 1 'linked/day1 is in the way of the predictions, and is a link' convoy eval flat --data named --predictions linked --force
}

@test "a folder's files are replaced only with --force, and a name that is no folder's is refused" {
  with_fields
  eval=(convoy eval flat --data slides --predictions)
  mkdir out
  echo mine | tee out/5.png >out/notes.txt
  refuses 1 'out/5.png already exists' "${eval[@]}" out
  succeeds "${eval[@]}" out/ --force
  lists out {1..6}.png notes.txt
  differ out/5.png out/notes.txt
  for name in out.csv - out.npy; do
    refuses 2 'needs a folder' "${eval[@]}" "$name"
  done
  refuses 1 'x.idx is a file, and a folder is needed' "${eval[@]}" x.idx --force
  cp flat/model.safetensors out/1.png
  refuses 2 'is an input' convoy eval out/1.png --data slides --predictions out --force
  refuses 1 'too large' bash -c 'ulimit -f 1; convoy eval flat --data slides --predictions full -q'
}

@test "the scores of masks are in the text, the log and the plots" {
  with_fields
  succeeds convoy eval flat --data slides
  grep -E '^class +support +precision +recall +iou +dice$' <<<"$output"
  grep -E '^weighted +yes$' <<<"$output"
  logged flat 'all(.val | keys == ["accuracy", "dice", "loss", "miou", "samples"] and .samples == 6)'
  convoy plot flat -o - | grep -c miou
  convoy eval flat --data slides --json >scores.json
  convoy plot scores.json -o - | grep -c 'true class'
  succeeds convoy merge-weights flat/model.safetensors flat/best.safetensors --greedy slides --monitor dice -o soup.safetensors
  refuses 2 '--monitor auc does not fit' convoy train --data slides --val slides --model unet:4,8 --monitor auc -o out
  says 'loss, accuracy, miou, dice'
}

@test "several labels have their names, probabilities and weight in the CSV" {
  with_fields
  succeeds convoy train --data events --val events --model mlp:8 --epochs 2 --monitor average_precision -o tags
  says 'epoch 2/2.*validation loss .*, micro_f1 .*, average_precision'
  succeeds convoy eval tags --data events --predictions one.csv --json
  [ "$(head -n 1 one.csv)" = "$(jq -r '["id,label,prediction", "p_" + .labels[], "weight"] | join(",")' <<<"$output")" ]
  holds ".accuracy - $(awk -F, 'NR > 1 { all += $7; if ($2 "" == $3 "") right += $7 } END { printf "%.12f", right / all }' one.csv)
    | fabs < 1e-9"
  mpi 3 convoy eval tags --data events --predictions three.csv
  cmp one.csv three.csv
}

@test "any of several inputs can be out of range, or be all that a layer reads" {
  with_fields
  cat >two.txtpb <<'END'
layer { name: "pixels" input: "image" flatten {} }
layer { name: "row" input: "scalars" relu {} }
layer { input: ["pixels", "row"] concat {} }
layer { dense {} }
END
  convoy train --data events --model two.txtpb --steps 1 -o two
  numpy 'all = dict(load("events.npz")); all["scalars"][4, 1] = 30000; savez("far", **all)'
  convoy shard far.npz --array image --array scalars --layout image=nchw -o far
  succeeds convoy eval two --data far --predictions out.csv
  says 'scalars.* far outside'
  [ "$(awk -F, '$NF != "" { print $1, $NF }' out.csv)" = $'id out_of_range\n5 scalars feature 2' ]
  succeeds convoy eval two --data events --npy row.npy --layer row
  numpy 'x = load("events.npz")["scalars"]; assert allclose(load("row.npy"), maximum((x - x.mean(0)) / x.std(0), 0), atol=1e-5)'
}

@test "a sweep over losses is ranked by a score that they share" {
  with_fields
  sweep=(convoy sweep --json --param loss=cross-entropy)
  succeeds "${sweep[@]}" --param loss=dice -o masks -- train --data slides --val slides --model unet:4,8 --steps 1
  holds '.monitor == "miou"'
  succeeds "${sweep[@]}" --param loss=bce -o classes -- train --data rows --val val --model linear --steps 1
  holds '.monitor == "accuracy"'
  refuses 2 'cannot be compared' "${sweep[@]}" --param loss=bce -o out -- train --data rows --val val --model linear --monitor loss
}

@test "a NIfTI file's predicted mask lies on its scan, under the file's own name" {
  need_readers nifti
  mkdir scans truth
  "$CONVOY_PYTHON" - <<'END'
import nibabel
import numpy as np

for name in "ab":
    scan = np.sign(np.random.default_rng(ord(name)).normal(size=(5, 6, 7))).astype("float32")
    nibabel.save(nibabel.Nifti1Image(scan, np.eye(4)), f"scans/{name}.nii.gz")
    nibabel.save(nibabel.Nifti1Image((scan > 0).astype("uint8"), np.eye(4)), f"truth/{name}.nii.gz")
END
  echo 'layer { conv3d { kernel: 1 } }' >voxel.txtpb
  succeeds convoy shard "$PWD"/scans/*.nii.gz --masks truth -o scanned
  succeeds convoy train --data scanned --model voxel.txtpb --patch 4 --lr 0.3 --steps 50 -o voxel
  succeeds convoy eval voxel --data scanned --predictions found
  lists found a.npy b.npy
  "$CONVOY_PYTHON" -c 'import nibabel, numpy as np; np.testing.assert_array_equal(np.load("found/b.npy"), nibabel.load("truth/b.nii.gz").get_fdata())'
}
