#!/usr/bin/env bats
# How convoy shard finds a table: inside an archive, and in the encoding that is declared

# shellcheck disable=SC2154  # `run` sets output and stderr
load ../helpers/fixtures
load ../helpers/records

# zipped ARCHIVE FILE...
zipped() {
  "$CONVOY_PYTHON" -m zipfile -c "$@"
}

small_table() {
  table "$1" x,y 0.5,a 0.25,b
}

@test "the one table in a zip or tar file is read, and what is left out is named" {
  mkdir -p set __MACOSX/set
  small_table set/t.csv
  echo 'About, this' | tee set/README.txt set/fields.txt __MACOSX/set/._t.csv
  zipped t.zip set __MACOSX
  tar -czf t.tgz set __MACOSX
  reads_as set/t.csv t.tgz --label y
  reads_as set/t.csv t.zip --label y
  says 't.zip: reading set/t.csv, and leaving out set/fields.txt, set/README.txt'
  reads_as set/t.csv t.zip --label y --format csv
  shards - t.tgz t.zip set/t.csv --label y < <(cat t.zip)
  describes data '.samples == 8'
  cp set/t.csv plain # as pandas names the member of plain.zip
  gzip -k set/t.csv
  table t.json '[{"x": 0.5, "y": "a"}, {"x": 0.25, "y": "b"}]'
  for member in plain set/t.csv.gz t.json; do
    zipped one.zip $member set/README.txt
    reads_as set/t.csv one.zip --label y
  done
}

@test "a zipped Parquet file is read" {
  with_arrow 'save("t.parquet", x=[0.5, 0.25], y=["a", "b"])'
  zipped t.zip t.parquet
  shards t.zip --label y
  stores x,y 0.5,a 0.25,b
}

@test "an archive of several tables, or a damaged one, is refused with the cure" {
  small_table train.csv
  small_table test.csv
  zipped both.zip train.csv test.csv
  refuses 1 'both.zip holds 2 files that could be the table: train.csv, test.csv' convoy shard both.zip -o out
  says 'hint: unpack it'
  seq 5000 >>train.csv
  zipped t.zip train.csv
  damage t.zip 2000
  refuses 1 't.zip, train.csv: ' convoy shard t.zip -o out
  says 'hint: download'
}

@test "an archive of images with a table inside is images, unless --format says otherwise" {
  mkdir -p set/{a,b}
  "$CONVOY_PYTHON" -c 'from PIL import Image
for i, name in enumerate("ab"): Image.new("L", (4, 4), 99 * i).save(f"set/{name}/1.png")'
  small_table set/a.csv
  zipped set.zip set
  shards set.zip
  describes data '.input == "image" and .samples == 2'
  shards set.zip --format csv --label y
  stores x,y 0.5,a 0.25,b
}

@test "UTF-16 without a byte-order mark is not guessed at, and --encoding reads it" {
  small_table t.csv
  table t.jsonl '{"x": 0.5, "y": "a"}' '{"x": 0.25, "y": "b"}'
  for file in t.csv t.jsonl; do
    for encoding in UTF-16LE UTF-16BE; do
      iconv -t $encoding $file >wide-$file
      refuses 1 "wide-$file" convoy shard wide-$file --label y -o out
      says 'hint: .*--encoding'
      shards wide-$file --label y --encoding $encoding
      stores x,y 0.5,a 0.25,b
    done
  done
}

@test "a failed download is named for what it is, whatever its name" {
  echo '<!DOCTYPE html><html>Sign in</html>' >t.csv
  refuses 1 't.csv is a web page' convoy shard t.csv -o out
  echo 'version https://git-lfs.example/spec/v1' >t.parquet
  refuses 1 't.parquet is only a Git LFS pointer' convoy shard t.parquet -o out
}

@test "classic netCDF and old MAT-files are refused with the conversion that reads them" {
  printf 'CDF\2\0\0\0\0' >a.nc
  refuses 1 'a.nc is a netCDF file' convoy shard a.nc -o out
  says 'hint: .*nccopy'
  echo 'MATLAB 5.0 MAT-file, Platform: GLNXA64' >a.mat
  refuses 1 'a.mat is a MAT-file' convoy shard a.mat -o out
}

@test "a file of labels may be zipped, or JSON Lines" {
  table t.csv x 0.5 0.25
  table labels.csv y a b
  table labels.jsonl '{"y": "a"}' '{"y": "b"}'
  zipped labels.zip labels.csv
  for file in labels.zip labels.jsonl; do
    shards t.csv --format csv --label-file $file
    [[ $(convoy inspect data --csv | tail -n +2) == $'0.5,a\n0.25,b' ]]
  done
}

@test "--date-format and --image-dir are refused where they would do nothing" {
  small_table t.csv
  refuses 2 '--date-format does not apply to x.npy' convoy shard x.npy --date-format %Y -o out
  refuses 2 '--image-dir does not apply to x.npy' convoy shard x.npy --image-dir . -o out
  refuses 2 '--image-dir does not apply to t.csv' convoy shard t.csv --format csv --image-dir . -o out
}
