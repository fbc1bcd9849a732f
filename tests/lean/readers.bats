#!/usr/bin/env bats
# For a build that has left out the optional readers and the GPU back end. CONVOY_BIN names its tools.

load ../cli/helpers/fixtures

picture() {
  mkdir -p "pictures/$1"
  "$CONVOY_PYTHON" -c 'import sys; from PIL import Image; Image.new("RGB", (4, 4)).save(sys.argv[1])' "pictures/$1/a.$1"
}

@test "it links none of their libraries" {
  [[ $(convoy --version) == *"(cpu)" ]]
  [[ ! $(objdump -p "$CONVOY_BIN"/{shard,train} | grep NEEDED) =~ hdf5|nifti|tiff|webp ]]
  [[ ! -e $CONVOY_BIN/libconvoy-parquet.so ]]
}

@test "an HDF5 file is refused, with the option that reads it" {
  "$CONVOY_PYTHON" -c 'import h5py; h5py.File("a.h5", "w")["x"] = [1.0, 2.0]'
  refuses 1 'a.h5: this convoy was built without its HDF5 reader' convoy shard a.h5 -o out
  says 'hint: .*-DCONVOY_HDF5=ON'
}

@test "a Parquet file or folder is refused likewise, and JSON Lines is read" {
  mkdir parts
  printf 'PAR1\025\004' | tee parts/a >a.parquet
  for input in a.parquet parts; do
    refuses 1 "$input: this convoy was built without its Parquet reader" convoy shard $input -o out
    says 'hint: .*-DCONVOY_PARQUET=ON'
  done
  succeeds convoy shard - --label y -o out <<<$'{"x": 0.5, "y": "a"}\n{"x": 0.25, "y": "b"}'
}

@test "TIFF and WebP images are refused likewise, and other images are read" {
  picture png
  picture tiff
  refuses 1 'a.tiff: this convoy was built without its TIFF reader' convoy shard pictures -o out
  says 'hint: .*-DCONVOY_TIFF=ON'
  rm -r pictures/tiff
  picture webp
  refuses 1 'a.webp: this convoy was built without its WebP reader' convoy shard pictures -o out
  says 'hint: .*-DCONVOY_WEBP=ON'
  succeeds convoy shard pictures --skip-bad --json -o out
  holds '.samples == 1 and .skipped == 1'
}

@test "a NIfTI file is refused likewise" {
  "$CONVOY_PYTHON" -c 'import nibabel, numpy; nibabel.Nifti1Image(numpy.ones((2, 2, 2)), None).to_filename("a.nii.gz")'
  refuses 1 'a.nii.gz: this convoy was built without its NIfTI reader' convoy shard a.nii.gz -o out
  says 'hint: .*-DCONVOY_NIFTI=ON'
}
