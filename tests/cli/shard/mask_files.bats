#!/usr/bin/env bats
# Image files with --masks: how they are paired, which masks are read, and which are refused.

load ../helpers/fixtures

# masks COMMAND ARGUMENT...: see mask_files.py.
masks() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/mask_files.py" "$@"
}

@test "grey, 1-bit, 16-bit, palette, alpha and colour masks give their classes, in every format" {
  need_readers tiff webp
  masks check-kinds
}

@test "smoothed and JPEG masks are refused, and thin lines and a hundred classes are not" {
  masks check-blends
}

@test "a mask stays on an image that has an EXIF rotation" {
  masks check-orientations
  rm turned/oblong.png
  succeeds convoy shard turned --masks upright-masks -o out
  says 'warning: the masks of 1 image with an EXIF rotation .* upright; the first is upright-masks/square.bmp'
}

@test "--resize resizes masks as Pillow's NEAREST does" {
  masks check-resize
}

@test "large pictures and scientific TIFF files are rasters, with their values" {
  need_readers tiff
  masks check-tiles
}

@test "masks are paired by name, in subfolders and with the usual affixes" {
  masks make-images scans/{a.jpg,b.png,c.png,d_0000.png,img7.png,F.png,x/e.png,y/e.png}
  masks make-masks masks/{a.png=1,b_mask.png=2,mask_c.bmp=3,d.png=4,seg7.png=5,f.png=6,x/e_seg.png=7,y/e.png=8}
  succeeds convoy shard scans --masks masks -q -o out
  says_nothing
  describes out '.samples == 8 and .per_pixel and .classes["0"] == 144'
  local pair
  for pair in a.jpg=1 b.png=2 c.png=3 d_0000.png=4 img7.png=5 F.png=6 x/e.png=7 y/e.png=8; do
    echo "scans/${pair%=*}" >list
    succeeds convoy shard @list --masks masks --force -o one
    says 'warning: found no image for 7 masks'
    describes one ".classes == {\"0\": 18, \"${pair#*=}\": 6}"
  done
  convoy shard scans --masks masks --split train=0.75,val=0.25 -o split
  describes split/val '.samples == 2'
  tar --sort=name -cf scans.tar scans
  convoy shard scans.tar --masks masks -o packed
  cmp "out/$SHARD" "packed/$SHARD"
}

@test "masks may lie beside their images, or in a folder among them" {
  masks make-images beside/{a,b}.png cells/images/{a,b}.png
  masks make-masks beside/{a,b}_mask.png=1 cells/masks/{a,b}.png=1
  convoy shard beside --masks beside -o out
  describes out '.samples == 2 and .classes == {"0": 36, "1": 12}'
  fails 1 'look like images and their masks' convoy shard cells -o inside
  says 'hint: .*--masks'
  convoy shard cells --masks cells/masks -o inside
  describes inside '.samples == 2 and .classes == {"0": 36, "1": 12}'
}

@test "an image without one mask of its size is named, or skipped" {
  masks make-images scans/{a,b,x/c,y/c}.png
  masks make-masks masks/{a,y/c}.png=1
  refuses 1 'scans/b.png: it has no mask in masks' convoy shard scans --masks masks -o out
  succeeds convoy shard scans --masks masks --skip-bad --json -o skipped
  holds '.samples == 2 and .skipped == 2'
  says 'skipped scans/x/c.png: it has no mask'
  masks make-masks masks/{b_mask,b_seg,x/c}.png=1
  fails 1 'scans/b.png: its mask could be masks/b_mask.png or masks/b_seg.png' convoy shard scans --masks masks -o out
  "$CONVOY_PYTHON" -c 'from PIL import Image; Image.new("L", (3, 2)).save("masks/b.png")'
  fails 1 'scans/b.png: it is 6 wide and 4 high, but its mask masks/b.png is 3 wide and 2 high' \
    convoy shard scans --masks masks -o out
  echo damaged >masks/b.png
  fails 1 'scans/b.png: its mask masks/b.png: the file is not' convoy shard scans --masks masks -o out
  masks make-images modalities/a_000{0,1}.png other/z.png
  fails 1 'a_0000.png: the mask masks/a.png could be its own or that of .*a_0001.png' \
    convoy shard modalities --masks masks -o out
  fails 1 'no image has a mask in masks' convoy shard other --masks masks --skip-bad -o out
  fails 1 'masks nowhere is not a folder' convoy shard scans --masks nowhere -o out
}

@test "classes that look like a mistake are pointed out" {
  masks make-palettes
  succeeds convoy shard photos --masks masks -o out
  says '255 is a class of its own.*--ignore-label 255'
  says 'warning: .* the class . is #.* in masks/a.png, but #.* in masks/b.png'
  convoy shard photos --masks masks --ignore-label 255 -o ignoring
  describes ignoring '.classes | add == 36 and (has("255") | not)'
  convoy shard photos --masks masks --like ignoring -o alike
  describes alike '.classes | add == 36'
  masks make-masks unlike/{a.png=1,b.png=255}
  refuses 1 'some masks hold 0 and 1 and others 0 and 255' convoy shard photos --masks unlike -o three
}

@test "--like data with masks takes images without them, and their folders are not classes" {
  masks make-images scans/{a,b}.png new/{x/a,y/b}.png
  masks make-masks masks/{a,b}.png=1
  convoy shard scans --masks masks -o data
  "$CONVOY_PYTHON" -c 'from PIL import Image; Image.new("L", (9, 7)).save("new/c.png")'
  succeeds convoy shard new --like data -o out
  says 'for prediction only'
  describes out '.samples == 3 and .classes == null'
}

@test "a model of masks predicts for images of any size, under their relative names" {
  masks make-images scans/{a,b}.png new/x/a.jpg
  masks make-masks masks/{a,b}.png=255
  convoy shard scans --masks masks -o data
  convoy train --data data --model unet:2,2 --patch 4 --steps 1 --batch-size 2 -q -o model
  "$CONVOY_PYTHON" -c 'from PIL import Image; Image.new("L", (9, 7)).save("new/c.bmp")'
  convoy shard new --like model -o - | convoy eval model --data - --predictions predicted
  convoy shard new --masks predicted -o again
  describes again '.samples == 2 and (.classes | add) == 4 * 6 + 9 * 7'
}

@test "a column of masks' paths is not a class, and the cure works" {
  masks make-images scans/{a,b,c,d}.png
  masks make-masks masks/{a,b,c,d}.png=1
  { echo image,mask,patient && for name in a b c d; do echo "scans/$name.png,masks/$name.png,p"; done; } >pairs.csv
  cut -d, -f1,2 pairs.csv >two.csv
  refuses 2 'the targets would be the names of image files' convoy shard pairs.csv --label mask -o out
  says 'hint: .*--masks.*--drop mask'
  refuses 2 'the targets would be the names of image files' convoy shard two.csv -o out
  succeeds convoy shard pairs.csv -o plain
  says 'no column is the target.*--masks'
  convoy shard two.csv --masks masks --drop mask -o out
  describes out '.per_pixel and .samples == 4'
}

@test "one image takes a mask file, and other ways to give images as targets name their cure" {
  masks make-images scans/{a,b}.png
  masks make-masks masks/other.png=1
  convoy shard scans/a.png --masks masks/other.png -o one
  describes one '.classes == {"0": 18, "1": 6}'
  refuses 2 'is one file, for 2 images' convoy shard scans --masks masks/other.png -o out
  refuses 2 '--label-file does not read image files' convoy shard scans/a.png --label-file masks/other.png -o out
  says 'hint: .*--masks masks/other.png'
  refuses 2 'at each pixel need arrays' convoy shard scans --regress-file masks -o out
  succeeds convoy shard scans -o out
  says 'no labels.*train --target input.*--masks'
}

@test "a split that divides subfolders gets a note, and numbered objects a warning" {
  masks make-images scans/{x,y}/{a,b}.png flat/{a,b,c}.png
  masks make-masks masks/{x,y}/{a,b}.png=1
  succeeds convoy shard scans --masks masks --split a=0.5,b=0.5 -o split
  says 'in 2 folders, and neighbours .*--group'
  mkdir cells
  "$CONVOY_PYTHON" -c 'import numpy as np; from PIL import Image
for name, n in zip("abc", (8, 10, 12)): Image.fromarray(np.arange(24, dtype="u1").reshape(4, 6) % n).save(f"cells/{name}.png")'
  succeeds convoy shard flat --masks cells -o out
  says 'warning: the masks seem to number their objects.*mask > 0'
}
