#!/usr/bin/env bats
# Samples with equal inputs: --split keeps them together, and a data set of nothing else is refused.

load ../helpers/fixtures

SPLIT=(--split 'train=0.8,val=0.2')

# table ROWS: id, patient, a, b and y. Rows N and N + 700 have the same a and b, and a quarter have the class "rare".
table() {
  awk -v rows="$1" 'BEGIN {
    print "id,patient,a,b,y"
    for (i = 0; i < rows; i++)
      printf "s%d,p%d,%.4f,%.4f,%s\n", i, i / 5, sqrt(i % 700), cos(3 * (i % 700)), i % 4 ? "usual" : "rare"
  }' >table.csv
}

# column DATASET NAME: its distinct values.
column() {
  convoy inspect "$1" --csv | awk -F, -v name="$2" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) c = i } NR > 1 { print $c }' | sort -u
}

# shared FOLDER: how many inputs of FOLDER/val are in FOLDER/train too.
shared() {
  convoy inspect "$1/train" --npy train.npy --force >/dev/null
  convoy inspect "$1/val" --npy val.npy --force >/dev/null
  "$CONVOY_PYTHON" -c 'import numpy as np
train = {row.tobytes() for row in np.load("train.npy")}
print(sum(row.tobytes() in train for row in np.load("val.npy")))'
}

@test "copies of a row stay in one split, and each class keeps its share" {
  table 1000
  succeeds convoy shard table.csv --label y --id id --drop patient "${SPLIT[@]}" -o out
  [[ $(shared out) -eq 0 ]]
  says 'the 1,000 samples include 300 repeats of earlier inputs; copies stay in one split'
  [[ $(convoy inspect out/val --csv | grep -c ',rare$') -eq 50 ]]
  [[ $(convoy inspect out/val --csv | grep -c ',usual$') -eq 150 ]]
  # The validation set has its share of the pairs too.
  [[ $(column out/val a | wc -l) -eq 140 ]]
  convoy shard table.csv --label y --id id --drop patient "${SPLIT[@]}" --threads 1 -q -o single
  diff -r out single
  convoy shard table.csv --label y --id id --drop patient "${SPLIT[@]}" --seed 1 -q -o other
  exits 1 diff <(column out/val id) <(column other/val id)
}

@test "without shuffling, a copy follows its first occurrence" {
  table 1000
  succeeds convoy shard table.csv --id id --drop patient,y --no-shuffle "${SPLIT[@]}" -o out
  [[ $(shared out) -eq 0 ]]
  diff <(column out/val id) <(seq -f 's%g' 500 699 | sort)
}

@test "groups that share an input stay in one split" {
  table 1000
  succeeds convoy shard table.csv --label y --id id --group patient "${SPLIT[@]}" --json -o out
  [[ $(shared out) -eq 0 ]]
  says 'joins the 200 groups into 140; copies stay in one split'
  holds '.datasets[1].samples | . >= 190 and . <= 210'
  patients() { column "$1" id | awk '{ print int(substr($0, 2) / 5) }' | sort -u; }
  [[ -z $(comm -12 <(patients out/train) <(patients out/val)) ]]
}

@test "copies of arrays, sparse rows and image files stay in one split" {
  "$CONVOY_PYTHON" -c 'import numpy as np, pathlib
from PIL import Image
random = np.random.default_rng(0)
images = np.tile(random.integers(1, 256, (20, 6, 6), "uint8"), (3, 1, 1))
np.save("twice.npy", images)
np.save("twice-labels.npy", np.arange(60) % 2)
with open("twice.svm", "w") as rows:
    for i, image in enumerate(images):
        pathlib.Path(f"photos/{i % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"photos/{i % 2}/{i}.png")
        print(i % 2, *(f"{place}:1" for place in sorted(set(image[0]))), file=rows)'
  for inputs in 'twice.npy --label-file twice-labels.npy' twice.svm photos; do
    # shellcheck disable=SC2086
    succeeds convoy shard $inputs "${SPLIT[@]}" --json --force -o out
    [[ $(shared out) -eq 0 ]]
    holds '[.datasets[].samples] == [48, 12]'
  done
}

@test "copies are found among more samples than stay in memory" {
  "$CONVOY_PYTHON" -c 'import numpy as np
rows = np.random.default_rng(0).random((350_000, 2), "float32")
np.save("many.npy", np.concatenate([rows, rows, rows[:1].repeat(5_000, 0)]))'
  succeeds convoy shard many.npy "${SPLIT[@]}" --json -o out
  [[ $(shared out) -eq 0 ]]
  holds '.datasets[1].samples - 141000 | fabs < 1000'
}

@test "repeats are natural where the inputs can take few values" {
  awk 'BEGIN { print "deck,sex,y"; for (i = 0; i < 100; i++) print "d" i % 3 "," (i % 2 ? "f" : "m") "," (i % 5 ? "no" : "yes") }' >few.csv
  succeeds convoy shard few.csv --label y "${SPLIT[@]}" -o out
  says 'the inputs of the 100 samples can take only 6 values, so repeats are natural'
  [[ $(shared out) -eq 20 ]]
}

@test "copies are divided, with a warning, if a split would otherwise be empty" {
  "$CONVOY_PYTHON" -c 'import numpy as np
np.save("two.npy", np.tile(np.random.default_rng(0).random((2, 8)), (10, 1)))
np.save("two-labels.npy", np.arange(20) % 2)'
  succeeds convoy shard two.npy --label-file two-labels.npy "${SPLIT[@]}" --json -o out
  says 'warning: .*too few differ to fill every split'
  holds '[.datasets[].samples] == [16, 4]'
}

@test "inputs that are all alike are an error, in every format" {
  printf 'a,b,y\n1.5,2.5,u\n1.5,2.5,v\n1.5,2.5,u\n' >alike.csv
  printf '1 3:1\n0 3:1\n1 3:1\n' >alike.svm
  "$CONVOY_PYTHON" -c 'import numpy as np, pathlib
from PIL import Image
np.save("alike.npy", np.zeros((3, 4)))
np.save("alike-labels.npy", [0, 1, 0])
for i in range(3):
    pathlib.Path(f"photos/{i % 2}").mkdir(parents=True, exist_ok=True)
    Image.new("L", (4 + i, 4), 255).save(f"photos/{i % 2}/{i}.png")'
  for inputs in 'alike.csv --label y' alike.svm photos; do
    # shellcheck disable=SC2086
    refuses 1 'the inputs of all 3 samples are alike' convoy shard $inputs -o out
  done
  succeeds convoy shard alike.npy --label-file alike-labels.npy -o out
  says 'the inputs of all 3 samples are alike'
  refuses 1 'the inputs of all 3 samples are alike' convoy train --data out --model linear -o other
}
