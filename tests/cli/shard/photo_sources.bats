#!/usr/bin/env bats
# Finding images and their labels in folders, archives and lists.
# shellcheck disable=SC2154  # `run` sets output

load ../helpers/fixtures

make_photos() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/photos.py"
}

# same_pixels DATASET DATASET
same_pixels() {
  cmp <(convoy inspect "$1" --npy - 2>/dev/null) <(convoy inspect "$2" --npy - 2>/dev/null)
}

@test "class folders need no label, and hidden and system files are ignored and counted" {
  make_photos
  succeeds convoy shard photos -o out
  says 'ignored 3 hidden or system files and folders, and 1 other file'
  describes out '.samples == 8 and .shape == [3, 8, 8] and .classes == {"cat": 4, "dög": 4}'
}

@test "tar, zip and a pipe give the samples of the folder" {
  make_photos
  tar czf photos.tar.gz photos
  tar cf flat.tar -C photos .
  convoy shard photos -o folder
  for archive in photos.tar.gz flat.tar photos.zip; do
    convoy shard "$archive" -o "$archive.out"
    describes "$archive.out" '.classes == {"cat": 4, "dög": 4}'
    same_pixels folder "$archive.out"
  done
  convoy shard - -o piped <photos.tar.gz
  same_pixels folder piped
}

@test "the same images give the same bytes on any number of threads" {
  make_photos
  convoy shard photos --threads 1 -o one
  convoy shard photos --threads 5 -o five
  cmp "one/$SHARD" "five/$SHARD"
}

@test "WebDataset pairs give classes or numbers" {
  make_photos
  convoy shard pairs.tar -o classes
  describes classes '.classes == {"0": 4, "1": 4}'
  convoy shard pairs.tar --regress age -o ages
  describes ages '.targets == ["age"] and .target_statistics.mean == [4]'
  refuses 2 'has no .weight files' convoy shard pairs.tar --regress weight -o out
}

@test "a CSV of paths gives classes, numbers and groups" {
  make_photos
  convoy shard photos --no-shuffle -o folder
  convoy shard lists/photos.csv --label animal --no-shuffle -o listed
  describes listed '.classes == {"cat": 4, "dög": 4}'
  same_pixels folder listed
  convoy shard lists/photos.csv --regress age --group owner --split a=0.75,b=0.25 -o ages
  describes ages/b '.samples == 2 and .target_statistics.max[0] - .target_statistics.min[0] == 1'
  rm photos/cat/1.png
  refuses 1 'lists/photos.csv, line 3: there is no image .*cat/1.png' convoy shard lists/photos.csv --label animal -o out
}

@test "a truncated image is named, or listed and counted with --skip-bad" {
  make_photos
  truncate -s 60 photos/cat/2.png
  refuses 1 'photos/cat/2.png: ' convoy shard photos -o out
  succeeds convoy shard photos --skip-bad --json -o out
  says 'skipped photos/cat/2.png'
  holds '.samples == 7 and .skipped == 1'
}

@test "a cut archive is an error, even between two members" {
  make_photos
  head -c 3072 pairs.tar >between.tar
  head -c 3700 pairs.tar >inside.tar
  head -c 1500 photos.zip >cut.zip
  for archive in between.tar inside.tar cut.zip; do
    refuses 1 "$archive is cut short or damaged" convoy shard "$archive" --skip-bad -o out
  done
}

@test "a folder of splits, a loop of links and a folder without images are refused" {
  make_photos
  mkdir -p all/train all/test empty
  cp -r photos/cat all/train
  cp -r photos/cat all/test
  refuses 1 'look like splits' convoy shard all -o out
  refuses 1 'empty holds no images' convoy shard empty -o out
  ln -s .. photos/cat/up
  refuses 1 'is a link to a folder that holds it' convoy shard photos -o out
}

@test "classes match by name, and predictions name each image" {
  make_photos
  convoy shard photos -o all
  convoy train --data all --model linear --epochs 20 --lr 0.01 -o pets
  mkdir dogs
  cp -r photos/dög dogs
  convoy shard dogs --like pets -o dog-data
  succeeds convoy eval pets --data dog-data --json
  holds '.confusion == [[0, 0], [0, 4]]'
  convoy shard photos/cat/0.png photos/dög/0.png -o loose
  succeeds convoy eval pets --data loose --predictions -
  [[ $(cut -d, -f1,2 <<<"$output") == $'id,prediction\nphotos/cat/0.png,cat\nphotos/dög/0.png,dög' ]]
  mv dogs/dög dogs/yak
  convoy shard dogs -o yaks
  fails 1 'has the class "yak"' convoy eval pets --data yaks
}

@test "inspect draws a sheet, and writes arrays back as they came" {
  succeeds convoy inspect images --png sheet.png
  "$CONVOY_PYTHON" -c 'from PIL import Image; assert len(Image.open("sheet.png").getcolors(1 << 24)) > 8'
  refuses 1 'sheet.png already exists' convoy inspect images --png sheet.png
  refuses 2 'holds rows, not images' convoy inspect rows --png other.png
  refuses 2 'have no CSV form' convoy inspect images --csv
  convoy shard images.npy --no-shuffle -o ordered
  convoy inspect ordered --npy back.npy
  "$CONVOY_PYTHON" -c 'import numpy as n; a, b = n.load("images.npy"), n.load("back.npy")
assert a.dtype == b.dtype and b.ndim == 4 and n.array_equal(a.ravel(), b.ravel())'
}

@test "inspect --csv keeps formulas as text, and ends quietly when its reader does" {
  printf 'name,x,y\n=1+1,-2,@a\n"b,c",,-1\n' >t.csv
  convoy shard t.csv --id name --label y --no-shuffle -o t
  succeeds convoy inspect t --csv
  [[ $output == $'name,x,y\n\'=1+1,-2,\'@a\n"b,c",,-1' ]]
  "$CONVOY_PYTHON" -c 'import numpy as n; n.save("long.npy", n.arange(200000.0))'
  convoy shard long.npy -q -o long
  succeeds bash -c 'convoy inspect long --csv | head -n 1'
  says_nothing
}

@test "formats that convoy does not read, and options that do not apply, are explained" {
  printf 'Rar!\032\007' >t.rar
  refuses 1 't.rar is a RAR archive' convoy shard t.rar -o out
  refuses 2 '--resize does not apply to x.npy' convoy shard x.npy --resize 8 -o out
}

@test "a list's targets are spelled as a table's are" {
  make_photos
  printf 'file;price\nphotos/cat/0.png;1.250,5\nphotos/cat/1.png;-999\nphotos/cat/2.png;null\n' >prices.csv
  succeeds convoy shard prices.csv --regress price --decimal , --missing -999 --skip-bad -o prices
  describes prices '.samples == 1 and .target_statistics.mean == [1250.5]'
  printf 'photos/cat/0.png,007\nphotos/cat/1.png,7.0\n' >codes.csv
  convoy shard codes.csv -o codes
  describes codes '.classes == {"007": 1, "7": 1}'
}

@test "a list's ids are not taken for classes, and images are not like rows" {
  make_photos
  printf 'id,file\na,photos/cat/0.png\nb,photos/cat/1.png\n' >ids.csv
  convoy shard ids.csv -o ids
  describes ids '.classes == null and .input == "image"'
  refuses 1 'but --like has' convoy shard photos --like rows -o out
}
