#!/usr/bin/env bats
# All that an image file holds is used, or said to be left out: alpha, pages, bands, frames and depth.

load ../helpers/fixtures

# contents COMMAND ARGUMENT...: see image_contents.py.
contents() {
  need_readers tiff webp
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/image_contents.py" "$@"
}

@test "strokes on a transparent ground show, in every format that has alpha" {
  contents check-transparency
  succeeds convoy shard a.png unused.png -q -o out
  says 'laid 1 image with transparent parts over white.*a.png'
}

@test "the pages of a TIFF file are channels, and its thumbnails are not" {
  contents check-pages
}

@test "bands, floats and signed or 32-bit numbers in a TIFF file are stored exactly" {
  contents check-bands
}

@test "TIFF files that make no array, or not the same one, are refused with the cause" {
  contents make-odd-files
  fails 1 'uneven.tif: page 2 .* is float32 \[1, 2, 4\] and the first is float32 \[1, 4, 4\]' convoy shard uneven.tif -o out
  fails 1 'nan.tif: row 3 .* missing' convoy shard nan.tif -o out
  fails 1 'holes.tif: row 3 .* no-data value, -9999' convoy shard holes.tif -o out
  fails 1 'cut.tif: .* damaged or cut short' convoy shard cut.tif -o out
  fails 1 'b.tif holds float32 \[1, 4, 4\] with values from 0 to 15, but .*a.png holds a picture' convoy shard mixed -o out
  succeeds convoy shard mixed --skip-bad --json -o skipped
  holds '.samples == 1 and .skipped == 1'
  fails 1 'b.tif holds float32 \[1, 2, 2\]' convoy shard sizes --skip-bad -o out
  says 'hint: .*--resize'
  convoy shard sizes --resize 4 -o resized
  describes resized '.samples == 2 and .shape == [1, 4, 4]'
}

@test "further frames are said to be left out" {
  contents make-odd-files
  succeeds convoy shard moving -q -o out
  says 'left out the further frames.* of 3 files; the first is moving/a.png'
}

@test "files of 8 and 16 bits mix only if they share black and white" {
  contents make-odd-files
  refuses 1 'bright.png .* 16 bits with values from 300 to 315, and .*dim.png .* 8 bits with values from 100 to 115' \
    convoy shard counts --skip-bad -o out
  convoy shard depths --no-shuffle -o out
  convoy inspect out --npy out.npy
  "$CONVOY_PYTHON" -c 'import numpy as n; assert n.allclose(n.load("out.npy")[:, 0, 0, 0], [100, 50000 / 257, 100])'
}
