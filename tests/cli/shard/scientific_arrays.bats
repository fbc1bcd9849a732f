#!/usr/bin/env bats
# convoy shard: arrays as netCDF, MATLAB, h5py, pandas and NumPy write them

load ../helpers/fixtures

make_files() {
  need_readers hdf5
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/make_scientific_arrays.py" "$1"
}

# alike MEANT FILE ARGUMENT...: sharded with the same arguments, the two files give the same bytes.
alike() {
  convoy shard "$1" "${@:3}" --force -o meant
  succeeds convoy shard "$2" "${@:3}" --force -o found
  diff -r meant found
}

@test "packed values are unpacked, whatever each file's scale and offset" {
  make_files packed
  for file in year1 year2 unsigned; do alike kelvin.npz $file.nc --label y; done
  convoy shard year1.nc year2.nc --label y -o years
  describes years '.samples == 48 and .input_statistics.min[0] >= 270 and .input_statistics.max[0] < 300'
  refuses 1 'vector.nc, array "x": its attribute scale_factor is not one' convoy shard vector.nc --label y -o out
}

@test "netCDF's dimensions and coordinates are not samples, and its characters are strings" {
  make_files packed
  alike kelvin.npz grid.nc --label y
  succeeds convoy shard grid.nc --label name -o named
  describes named '.classes == {ant: 12, be: 12}'
  succeeds convoy shard series.nc --label y -o series
  says 'the samples are "x"'
  refuses 1 'a netCDF dimension, which has no values' convoy shard grid.nc --array lon -o out
}

@test "values that a file marks as missing are gaps in rows, as in a table" {
  make_files missing
  convoy shard rows.csv --no-header --label 4 --numeric 1,2,3 --no-shuffle -o table
  for file in fill nan wider range least unpacked unsigned default; do
    succeeds convoy shard $file.nc --label y --no-shuffle --force -o out
    says 'marks 3 values as missing'
    diff <(convoy inspect table --csv | tail -n +2) <(convoy inspect out --csv | tail -n +2)
  done
  convoy train --data out --model linear --epochs 1 -q -o fitted
  convoy shard fill.nc --like fitted -o later
  succeeds convoy eval fitted --data later --json
  holds '.loss < 10'
}

@test "missing pixels become the mean of their channel, and a missing target is a bad sample" {
  make_files missing
  alike sea.npz sea.nc --label y
  says 'marks 96 values as missing; each becomes the mean'
  refuses 1 'sample 4: the file marks all of its channel 2 as missing' convoy shard blank.nc --label y -o out
  refuses 1 '"y", label 3: it is missing' convoy shard targets.nc --label y -o out
  refuses 1 '"y", sample 3, value 1: the file marks it as missing' convoy shard targets.nc --regress y -o out
}

@test "MATLAB's arrays have the axes that MATLAB shows" {
  make_files matlab
  for file in rows square images; do alike $file.npz $file.mat --label y; done
  alike rows.npz columns.mat --label y
  says "along MATLAB's last axis"
  alike images.npz first.mat --label y
  alike images.npz first.mat --label y --layout nchw
  refuses 1 "\"title\": it is of MATLAB's class \"char\"" convoy shard rows.mat --label title -o out
}

@test "HDF5's plug-ins read bzip2, Blosc and LZ4" {
  make_files filters
  [[ -e bzip2.h5 && -e blosc.h5 ]] || skip "HDF5's filter plug-ins are not installed"
  for file in bzip2 blosc lz4; do alike plain.npz $file.h5 --label y; done
}

@test "LZF and Zstandard need no plug-in, and a missing filter is named with its package" {
  make_files filters
  export HDF5_PLUGIN_PATH=$PWD/rows
  for file in lzf zstd; do alike plain.npz $file.h5 --label y; done
  refuses 1 'needs the filter LZ4' convoy shard absent.h5 --label y -o out
  says 'hint: .*package hdf5-filter-plugin'
  refuses 1 'needs the filter Blosc2' convoy shard blosc2.h5 --label y -o out
  says 'hint: .*hdf5plugin'
  damage zstd.h5 "$("$CONVOY_PYTHON" -c 'import h5py; print(h5py.File("zstd.h5")["x"].id.get_chunk_info(0).byte_offset + 12)')"
  refuses 1 'zstd.h5, array "x".* damaged' convoy shard zstd.h5 --label y -o out
}

@test "an HDF5 file is read without a lock" {
  make_files packed
  succeeds flock --exclusive year1.nc convoy shard year1.nc --label y -o out
}

@test "labels may have axes of one entry, and a mask is read as a mask" {
  make_files labels
  convoy shard pictures.npy --label-file flat.npy -o flat
  convoy shard pictures.npy --label-file deep.npy -o deep
  diff -r flat deep
  convoy shard masks.npz --label mask -o masks
  describes masks '.per_pixel and (.classes | keys) == ["0", "1"]'
}

@test "labels may be in a second HDF5 or .npz file" {
  make_files labels
  convoy shard pictures.npy --label-file flat.npy -o flat
  for file in labels.h5 labels.npz both.npz - 'two.npz --label coarse'; do
    # shellcheck disable=SC2086
    convoy shard pictures.npy --label-file $file --force -o out < <(cat labels.h5)
    diff -r flat out
  done
  refuses 2 'two.npz has several arrays that could be the targets' convoy shard pictures.npy --label-file two.npz -o two
  convoy shard pictures.npy --regress-file labels.h5 -o regressed
  describes regressed '.targets == ["target"]'
}

@test "class names in arrays are normalized, and bytes are UTF-8 unless --encoding says otherwise" {
  make_files labels
  convoy shard names.npz --label wide -o wide
  describes wide '.classes == {ant: 8, "zèbre": 16}'
  refuses 1 '"latin", sample 1: .* is not text in UTF-8' convoy shard names.npz --label latin -o out
  convoy shard names.npz --label latin --encoding CP1252 -o latin
  describes latin '.classes == {ant: 12, "zèbre": 12}'
}

# same_table CSV FILE ARGUMENT...: the two files give the same columns, types and values.
same_table() {
  convoy shard "$1" "${@:3}" --force -o meant
  succeeds convoy shard "$2" "${@:3}" --force -o found
  diff <(convoy inspect meant --csv) <(convoy inspect found --csv)
  diff <(convoy inspect meant --json | jq .columns) <(convoy inspect found --json | jq .columns)
}

@test "HDF5 records and structured arrays give the table that CSV gives" {
  make_files records
  for file in jets.h5 variable.h5 enum.h5 jets.npy jets.npz beside.npz; do same_table jets.csv $file --label flavour; done
  same_table jets.csv - --label flavour < <(cat jets.h5)
  same_table jets.csv variable.h5 --label kind --drop pos.x --categorical flavour
  same_table dates.csv dates.npy --label y
}

@test "records that cannot be read say why" {
  make_files records
  refuses 2 'jets.h5 has several tables; it has jets \[24\] of records, runs' convoy shard jets.h5 -o out
  succeeds convoy shard jets.h5 --array jets -o named
  refuses 1 'column "hits": its values are neither' convoy shard ragged.h5 --label y -o out
  succeeds convoy shard ragged.h5 --label y --drop hits -o kept
  refuses 1 'wide.npy is too wide for a table' convoy shard wide.npy -o out
  head -c -5 jets.npy >short.npy
  refuses 1 'short.npy is cut short.* row 24' convoy shard short.npy -o out
}

@test "records beside images are the samples or their labels, as the options say" {
  make_files records
  refuses 2 'a table and an array that could be the samples' convoy shard mixed.h5 --label flavour -o out
  convoy shard jets.h5 --label flavour -o found
  convoy shard mixed.h5 --array jets --label flavour -o table
  diff -r found table
  convoy shard mixed.h5 --array images --label-file mixed.h5 --label flavour -o pictures
  describes pictures '.shape == [1, 4, 5] and .classes == {"0": 12, "1": 12}'
}

@test "pandas' HDF5 files give the table that CSV gives" {
  make_files pandas
  same_table frame.csv table.h5 --label y
  same_table frame.csv fixed.h5 --label y --drop size
  refuses 1 'column "size": pandas pickled it' convoy shard fixed.h5 --label y -o out
}

@test "float64 is kept only where float32 would blur differences" {
  make_files doubles
  for file in ordinary.npy constant.npy; do
    succeeds convoy shard $file --force -o out --json
    holds '.dtype == "float32"'
  done
  for file in times.npy 'times.nc --array x' drifting.npy; do
    # shellcheck disable=SC2086
    succeeds convoy shard $file --force -o out --json
    holds '.dtype == "float64"'
  done
  succeeds convoy shard - --force -o out --json < <(cat drifting.npy)
  holds '.dtype == "float64"'
}

@test "a network tells apart the seconds of Unix times in an array" {
  make_files doubles
  convoy shard times.npy --label-file late.npy -o data
  convoy train --data data --model linear --steps 400 --lr 0.1 -q -o fitted
  succeeds convoy eval fitted --data data --json
  holds '.accuracy == 1'
}

@test "large arrays are the same in Fortran order and in an .npz file, on any number of threads" {
  make_files large
  for name in rows pictures; do
    convoy shard $name.npy --threads 1 --force -o plain
    describes plain ".bytes < $(stat -c %s $name.npy) / 2"
    for file in $name-fortran.npy $name.npz; do
      convoy shard "$file" --threads 2 --force -o out
      diff -r plain out
    done
  done
  head -c -1 rows-fortran.npy >short.npy
  refuses 1 'short.npy is cut short' convoy shard short.npy -o cut
  damage rows.npz 5000000
  refuses 1 'rows.npz, array "x" is damaged: .*CRC' convoy shard rows.npz --skip-bad --threads 2 -o cut
}
