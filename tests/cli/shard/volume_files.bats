#!/usr/bin/env bats
# NIfTI files and TIFF stacks.

load ../helpers/fixtures

# volumes COMMAND ARGUMENT...: see volume_files.py.
volumes() {
  need_readers nifti tiff
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/volume_files.py" "$@"
}

@test "NIfTI-1 and NIfTI-2 give nibabel's voxels, in either byte order, scaled and with channels" {
  volumes check-nifti
}

@test "the stacks of tifffile, ImageJ and OME are volumes, and other pages are bands unless --layout says so" {
  volumes check-stacks
  succeeds convoy shard a.tif -o out
  says 'the pages of a.tif are read as 5 slices'
}

@test "volumes of mixed sizes and types are paired with masks of either format" {
  volumes check-masks
}

@test "volumes may be in class folders, archives, lists and pipes" {
  volumes make-odd-files
  convoy shard patients -o out
  describes out '.input == "raster" and .shape == [1, 5, 6, 7] and .dtype == "int16" and .classes == {"ill": 2, "well": 1}'
  tar --sort=name -cf patients.tar patients
  convoy shard patients.tar -o packed
  cmp "out/$SHARD" "packed/$SHARD"
  printf 'scan,age\nill/a,71\nwell/c,35\n' >t.csv
  convoy shard t.csv --image-dir patients --regress age -o listed
  describes listed '.samples == 2 and .shape == [1, 5, 6, 7]'
  convoy shard - -o piped <patients/ill/a.nii.gz
  describes piped '.samples == 1 and .shape == [1, 5, 6, 7]'
}

@test "a mask that does not lie on its volume is refused" {
  volumes make-odd-files
  refuses 1 'a_0000.nii.gz: its axes point RAS, but those of its mask flipped/a.nii point LAS' \
    convoy shard scans --masks flipped -o out
  fails 1 'it is 5 slices, 7 wide and 6 high, but its mask short/a.nii is 4 slices' convoy shard scans --masks short -o out
  fails 1 'its mask one-hot/a.nii: it has 2 channels' convoy shard scans --masks one-hot -o out
  succeeds convoy shard scans/a_0000.nii.gz --masks coarse -o out
  says "warning: .* lacks its image's origin or spacing; the first is coarse/a.nii"
  succeeds convoy shard flipped/a.nii coarse/a.nii -o both
  says 'warning: the axes of flipped/a.nii point LAS, but those of coarse/a.nii point RAS'
}

@test "bad volumes are named, or skipped" {
  volumes make-odd-files
  refuses 1 'nan.nii: slice 3, row 1 has a value that is missing' convoy shard nan.nii -o out
  fails 1 'complex.nii: .*COMPLEX64, is not supported' convoy shard complex.nii -o out
  fails 1 'cut.nii: .* the file ends early' convoy shard cut.nii -o out
  fails 1 'cut.nii.gz' convoy shard cut.nii.gz -o out
  fails 1 'two.nii: it is a volume of int16 \[2, 5, 6, 7\], but' convoy shard two.nii scans/* -o out
  fails 2 'resize is for images' convoy shard scans --resize 4 -o out
  succeeds convoy shard complex.nii nan.nii two.nii cut.nii scans/* --skip-bad --json -o out
  holds '.samples == 2 and .skipped == 4'
}

@test "a volume is not held in memory whole" {
  local name
  for name in a.nii a.tif; do
    volumes make-large $name
    succeeds "$CONVOY_PYTHON" -c 'import os, sys; print(os.wait4(os.spawnvp(os.P_NOWAIT, "convoy", sys.argv[1:]), 0)[2].ru_maxrss)' \
      convoy shard $name -q --force -o out
    ((${lines[-1]} < 128 * 1024))
    describes out '.shape == [1, 1024, 512, 256]'
    rm -r $name out
  done
}
