#!/usr/bin/env bats
# convoy shard: compression, .npz, HDF5, CIFAR, label files and LIBSVM

load ../helpers/fixtures

make_arrays() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/make_arrays.py" "$1"
}

# gives REFERENCE ARGUMENT...: sharding with these arguments gives the bytes of the folder REFERENCE.
gives() {
  succeeds convoy shard "${@:2}" --force -o same
  diff -r "$1" same
}

@test "gzip, zstd, xz and bzip2 are read in several streams, and cuts and damage are errors" {
  for format in gzip zstd xz bzip2; do
    { head -c 1000 images.npy | $format -c && tail -c +1001 images.npy | $format -c; } >packed
    gives images - --label-file labels.npy <packed
    head -c -3 packed >short
    refuses 1 "short is cut short: its $format data" convoy shard short -o out
    damage packed -40
    refuses 1 "packed is damaged near byte .*$format says" convoy shard packed -o out
  done
}

@test "a stream that needs too much memory is refused" {
  zstd -q --long=30 <images.npy >wide.zst
  refuses 1 'wide.zst needs over 256 MiB' convoy shard wide.zst -o out
}

@test "random arrays of every type give the same shards from .npy, .npz and HDF5" {
  need_readers hdf5
  make_arrays savings
  for plain in plain-*.npy; do
    name=$(basename "${plain#plain-}" .npy)
    convoy shard "$plain" -q -o "$name"
    gives "$name" "$name.npz"
    gives "$name" "$name.h5"
  done
}

@test "long double becomes float32, and complex numbers are refused" {
  need_readers hdf5
  make_arrays bundles
  convoy shard a.npy -o plain
  gives plain long.npy
  says 'long double values become float32'
  refuses 1 'complex.npz, array "x": .*complex' convoy shard complex.npz -o out
  refuses 1 'odd.h5, array "complex": .*complex numbers' convoy shard odd.h5 --array complex -o out
}

@test "options name arrays, in a file or a pipe" {
  need_readers hdf5
  make_arrays bundles
  options=(--regress 'energy,y' --id event --group run --split 'a=0.5,b=0.5')
  succeeds convoy shard a.npz "${options[@]}" -o out
  says 'the samples are "x"'
  describes out/a '.samples == 6 and .shape == [5] and .targets == ["energy", "y"]'
  gives out a.h5 "${options[@]}"
  gives out - "${options[@]}" < <(gzip <a.h5)
  gives out - "${options[@]}" < <(cat a.npz)
  succeeds convoy shard accent.npz --array é -o accent
}

@test "HDF5 strings and enumerations are class names" {
  need_readers hdf5
  make_arrays bundles
  convoy shard a.npz --label names -o out
  describes out '.classes == {ant: 4, bee: 4, "zèbre": 4}'
  for kind in fixed variable enum; do gives out $kind.h5 --label /names; done
}

@test "--array is needed only when several arrays fit, and errors list them" {
  make_arrays bundles
  refuses 2 'several arrays.*x \[12, 5\], wide \[12, 10\]' convoy shard two.npz --label y -o out
  refuses 2 'no array "z"; it has x \[12, 5\]' convoy shard two.npz --label z -o out
  refuses 1 '"y_test" has the shape \[4\], but "x" has 12' convoy shard two.npz --array x --label y_test -o out
  succeeds convoy shard two.npz --label y_test -o out --json
  holds '.samples == 4'
}

@test "--like supplies the array, the label, the id and the layout, and refuses another shape" {
  need_readers hdf5
  make_arrays bundles
  convoy shard a.npz --label y --id event -o first
  gives first a.h5 --like first
  succeeds convoy shard two.npz --like first -o second
  describes second '.samples == 12 and .shape == [5] and (.classes | length) == 3'
  convoy shard a.npz --regress energy,y -o several
  gives several a.h5 --like several
  convoy shard square.npz --layout nhwc -o last
  gives last square.npz --like last
  refuses 1 'samples of shape \[5\], but those of --like have \[4, 3, 5\]' convoy shard a.npy --like last -o out
}

@test "--skip-bad leaves out each bad sample once, and keeps the arrays in step" {
  make_arrays bundles
  refuses 1 'bad.npz, array "x", sample 2, value 3: inf' convoy shard bad.npz --label y -o out
  succeeds convoy shard bad.npz --label y --skip-bad --no-shuffle -o out --json
  holds '.samples == 9 and .skipped == 3'
  says 'array "y", label 7'
  convoy shard good.npz --label y --no-shuffle -o good
  expected=$(convoy inspect good --json | jq -c '[.classes, .input_statistics]')
  describes out "[.classes, .input_statistics] == $expected"
}

@test "a cut or damaged .npz or HDF5 file is one error" {
  need_readers hdf5
  make_arrays bundles
  for file in a.npz a.h5; do
    head -c -100 $file >"cut-$file"
    refuses 1 "cut-$file.* cut short" convoy shard "cut-$file" -o out
    [ "$(wc -l <<<"${stderr:?}")" -eq 2 ]
  done
  damage a.npz 300
  refuses 1 'a.npz, array "x" is damaged: .*CRC' convoy shard a.npz --array x -o out
}

@test "damaged or overlong HDF5 strings are an error" {
  need_readers hdf5
  make_arrays bundles
  # The first string's number in the heap.
  offset=$("$CONVOY_PYTHON" -c 'import h5py; print(h5py.File("variable.h5")["names"].id.get_offset() + 12)')
  damage variable.h5 "$offset"
  refuses 1 'variable.h5, array "names".* damaged' convoy shard variable.h5 --label names -o out
  refuses 1 'a string is over the limit' convoy shard odd.h5 --array x --label essays -o out
}

@test "HDF5 values in other files or never written are refused" {
  need_readers hdf5
  make_arrays bundles
  for name in outside detour raw virtual; do
    refuses 1 "\"$name\": .*does not follow" convoy shard odd.h5 --array $name -o out
  done
  refuses 1 '"unwritten" has the shape .* the limit' convoy shard odd.h5 --array unwritten -o out
}

@test "CIFAR files give their images, and names from the list beside them" {
  make_arrays cifar
  convoy shard cifar.npy --label-file cifar-labels.npy -o plain
  gives plain ten/train.bin
  says 'read as CIFAR-10;'
  gives plain hundred/train.bin --label-file cifar-labels.npy
  printf '%s\n' {a..j} '' >ten/batches.meta.txt
  convoy shard ten/train.bin -o named
  describes named '.classes == {a: 4, b: 4, c: 4}'
  succeeds convoy shard hundred/train.bin -o fine
  says 'CIFAR-100 with its fine labels'
  describes fine '.classes | keys == ["90", "91", "92"]'
  convoy shard hundred/train.bin --label coarse -o coarse
  describes coarse '.classes | keys == ["10", "11", "12"]'
  head -c -5 ten/train.bin >short.bin
  refuses 1 'short.bin is cut short.* sample 12' convoy shard short.bin -o out
}

@test "labels in text, as people save them, equal those in an array" {
  make_arrays bundles
  convoy shard a.npy --label-file a-names.npy -o named
  for _ in 1 2 3 4; do printf '%s\n' ant bee zèbre; done >plain.txt
  { printf '\xef\xbb\xbfanimal\r\n' && sed 's/.*/"&"\r/' plain.txt && echo; } >excel.txt
  iconv -f UTF-8 -t UTF-16 plain.txt >utf16.txt
  sed G plain.txt >spaced.txt
  for file in plain excel utf16 spaced; do gives named a.npy --label-file $file.txt; done

  sed '5s/.*//' plain.txt >gap.txt
  refuses 1 'gap.txt, line 5: the label is missing' convoy shard a.npy --label-file gap.txt -o out
  { cat plain.txt && echo ant; } >extra.txt
  refuses 1 'extra.txt has 13 labels, but a.npy has 12' convoy shard a.npy --label-file extra.txt -o out
  nl -s, plain.txt >columns.txt
  gives named a.npy --label-file columns.txt
}

@test "numbers to predict in text equal those in an array" {
  "$CONVOY_PYTHON" -c 'import numpy; numpy.savetxt("y.txt", numpy.load("y.npy"), header="a b")'
  sed '1s/.*/a,b/; s/ /,/' y.txt >y.csv
  tr ',.' ';,' <y.csv >german.csv
  gives numbers x.npy --regress-file y.txt --no-shuffle
  for file in y.csv german.csv; do
    convoy shard x.npy --regress-file $file --no-shuffle --force -o named
    describes named '.targets == ["a", "b"]'
    diff <(convoy inspect named --csv | tail -n +2) <(convoy inspect numbers --csv | tail -n +2)
  done
  sed '4s/,.*//' y.csv >short.csv
  refuses 1 'short.csv, line 4: it has 1 field' convoy shard x.npy --regress-file short.csv -o out
}

@test "random LIBSVM rows give the same shards however they are written" {
  make_arrays sparse
  succeeds convoy shard tidy.svm -o out
  says 'they are classes'
  describes out '.samples == 60 and .shape == [20] and (.classes | keys == ["-1", "1"])'
  gives out untidy.svm
  gives out - < <(gzip <utf16.svm)
}

@test "LIBSVM labels may be numbers or absent, and columns may start at 0" {
  printf '1 0:1 3:2\n2.5 1:1\n' >zero.svm
  succeeds convoy shard zero.svm -o zero
  says 'line 1 has the index 0'
  says 'line 2: the label 2.5 is not a whole number'
  describes zero '.shape == [4] and .targets == ["target"]'
  printf '1 1:1\n2 2:1\n' >whole.svm
  convoy shard whole.svm --regress year -o year
  describes year '.shape == [2] and .targets == ["year"]'
  convoy shard whole.svm --like zero -o alike
  describes alike '.shape == [4] and .targets == ["target"]'
  printf '1:1 2:1\n3:1\n' >none.svm
  succeeds convoy shard none.svm -o none
  says 'prediction only'
}

@test "a bad LIBSVM line is named, or skipped" {
  for line in '1 2:1 2:3' '1 2:x' '1 -2:1' '1 2:nan' 'cat 2:1' '1,x 2:1' '1 99999999:1' '2:1'; do
    printf '1 1:1\n# comment\n%s\n0 2:1\n' "$line" >bad.svm
    refuses 1 'bad.svm, line 3: ' convoy shard bad.svm -o out
    succeeds convoy shard bad.svm --skip-bad --force -o kept --json
    holds '.samples == 2 and .skipped == 1'
  done
}

@test "a narrower LIBSVM file scores as it does at full width" {
  make_arrays sparse
  convoy shard tidy.svm -o wide
  convoy train --data wide --model linear --epochs 2 -q -o model
  sed -E 's/ (1[5-9]|20):[^ ]*//g' tidy.svm >narrow.svm
  convoy shard narrow.svm -o narrow
  describes narrow '.shape == [14]'
  sed 's/$/ 20:0/' narrow.svm | convoy shard - -o padded
  succeeds convoy eval model --data narrow --json
  holds ".loss == $(convoy eval model --data padded --json | jq .loss)"
}

@test "heart_scale and agaricus shard to their known facts" {
  [[ -n ${CONVOY_TEST_DATA:-} ]] || skip 'CONVOY_TEST_DATA is not set'
  for file in heart_scale agaricus.txt.{train,test}; do convoy shard "$CONVOY_TEST_DATA/libsvm/$file" -o "$file"; done
  describes heart_scale '.shape == [13] and .classes == {"-1": 150, "1": 120}'
  describes agaricus.txt.train '.shape == [126] and .classes == {"0": 3373, "1": 3140}'
  describes agaricus.txt.test '.shape == [126] and .classes == {"0": 835, "1": 776}'
}
