#!/usr/bin/env bats
# Tables that list images: where the files are found, and what becomes of the other columns.

load ../helpers/fixtures

# scans FILE...: an image of its own in each.
scans() {
  "$CONVOY_PYTHON" - "$@" <<'PYTHON'
import os, sys
from PIL import Image
for number, path in enumerate(sys.argv[1:]):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    Image.new("L", (2, 2), number).save(path)
PYTHON
}

@test "--image-dir gives the folder of a table's images, whose ids may lack the extension" {
  scans scans/{007.png,a.1.JPG,b.png}
  printf 'grade,scan\n0,007\n1,a.1\n0,b.png\n' >t.csv
  succeeds convoy shard t.csv --image-dir scans --label grade -o out
  says 'images from the column "scan", targets from grade'
  describes out '.input == "image" and .classes == {"0": 2, "1": 1}'
  printf '007,cat\na.1,dog\n' | convoy shard - --image-dir scans -o headless
  describes headless '.classes == {"cat": 1, "dog": 1}'
  fails 1 'no column of t.csv names an image in rows' convoy shard t.csv --image-dir rows -o bad
  fails 1 'image-dir nowhere is not a folder' convoy shard t.csv --image-dir nowhere -o bad
  fails 2 'image-dir .* scans is not a table' convoy shard scans --image-dir scans -o bad
  fails 2 'no order' convoy shard scans --label-file t.csv -o bad
  says 'hint: .*--image-dir'
  scans scans/007.bmp
  fails 1 't.csv, line 2: "007" could be scans/007.bmp or scans/007.png' convoy shard t.csv --image-dir scans -o bad
}

@test "numbered images are not paired with the wrong column of numbers" {
  scans scans/{0..3}.png
  printf ',number,label\n0,3,1\n1,2,1\n2,1,0\n3,0,0\n' >t.csv
  succeeds convoy shard t.csv --image-dir scans -o out
  says 'images from the column "number", targets from label'
  printf 'row,number,label\n0,3,1\n1,2,1\n2,1,0\n3,0,0\n' >t.csv
  fails 2 '"row" and "number" could both name the images' convoy shard t.csv --image-dir scans -o bad
  succeeds convoy shard t.csv --image-dir scans --id number -o chosen
  says 'images from the column "number"'
}

@test "a list's label column is used, and its other columns are said to be features" {
  scans scans/{a,b}.png
  printf 'file,age,label,site\nscans/a.png,5,cat,x\nscans/b.png,9,dog,y\n' >t.csv
  succeeds convoy shard t.csv -o out
  says 'takes these columns too, as the input "table".*: age, site'
  describes out '.classes == {"cat": 1, "dog": 1}'
  succeeds convoy shard t.csv --drop age,site -q -o quiet
  says_nothing
  cut -d, -f1,4 t.csv >two.csv
  succeeds convoy shard two.csv -q -o two
  says 'warning: .* "site" is taken as the class'
}

@test "a list whose images are missing is refused, and is a table only when asked" {
  printf 'file,size,kind\n0.png,5,a\n1.png,9,b\n' >t.csv
  fails 1 't.csv, line 2: there is no image 0.png' convoy shard t.csv --label kind -o out
  says 'hint: .*--image-dir.*--id or --drop'
  succeeds convoy shard t.csv --label kind --id file -o table
  says 'warning: the column "file" of t.csv names images, but they are not read'
  describes table '.input == "table"'
}

@test "a listed path finds its file in another Unicode form or case, and labels are spelled alike" {
  scans $'cafe\xcc\x81/the\xcc\x81.png' $'th\xc3\xa9/caf\xc3\xa9.png'
  printf 'caf\xc3\xa9\\th\xc3\xa9.png,\xc3\xa9\nthe\xcc\x81/cafe\xcc\x81.png,e\xcc\x81\xc2\xa0\n' >t.csv
  convoy shard t.csv -o out
  describes out '.classes == {"\u00e9": 2}'
  scans pets/{a,b,c}.png
  printf 'pets/a.png,cat\nPets/B.PNG,CAT\npets/c.png,cat\n' >cases.csv
  convoy shard cases.csv -o cases
  describes cases '.classes == {"cat": 3}'
  convoy shard cases.csv --categorical 2 -o apart
  describes apart '.classes == {"CAT": 1, "cat": 2}'
}

@test "a list may be JSON Lines" {
  scans scans/{a,b}.png
  printf '{"file_name": "a.png", "label": "cat"}\n{"file_name": "b.png", "label": "dog"}\n' >scans/metadata.jsonl
  convoy shard scans/metadata.jsonl -o out
  describes out '.input == "image" and .classes == {"cat": 1, "dog": 1}'
}
