#!/usr/bin/env bats
# Decoding and resizing images, against Pillow, and training on them.

load ../helpers/fixtures

# pixels COMMAND ARGUMENT...: see pixels.py.
pixels() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/pixels.py" "$@"
}

# mixed_photos: the data set "mixed", of images of many sizes.
mixed_photos() {
  pixels make-classes photos
  convoy shard photos -q -o mixed
}

@test "every kind of JPEG, PNG, WebP, TIFF and BMP decodes to Pillow's pixels" {
  need_readers tiff webp
  pixels make-kinds kinds
  pixels check-kinds kinds
}

@test "a tiled TIFF of 16-bit planes keeps its precision" {
  need_readers tiff webp
  pixels check-deep-tiff
}

@test "--resize gives every kind of image Pillow's bicubic pixels" {
  pixels make-kinds kinds
  pixels check-resized kinds 20
}

@test "--resize matches Pillow at random sizes and orientations" {
  pixels check-random-resizes
}

@test "--resize matches Pillow on photos that are decoded at a fraction of their size" {
  pixels check-large-photos
}

@test "the public JPEG files decode to their known facts" {
  [[ -n ${CONVOY_TEST_DATA:-} ]] || skip "CONVOY_TEST_DATA is not set"
  pixels check-public-jpegs "$CONVOY_TEST_DATA/jpeg"
}

@test "PngSuite decodes to its known facts" {
  [[ -n ${CONVOY_TEST_DATA:-} ]] || skip "CONVOY_TEST_DATA is not set"
  pixels check-pngsuite "$CONVOY_TEST_DATA/pngsuite"
}

@test "a damaged, huge or unsupported image is refused by name" {
  need_readers tiff webp
  pixels make-broken broken
  for name in cut.{jpeg,png,webp,tiff,bmp} holed.{jpeg,png}; do
    fails 1 "$name.*damaged or cut short" convoy shard "broken/$name" -o out
    fails 1 "$name.*damaged or cut short" convoy shard "broken/$name" --resize 16 -o out
  done
  fails 1 'huge.png.*limit is 250,000,000 pixels' convoy shard broken/huge.png -o out
}

@test "images of mixed sizes need --image-size, which must be a size and is only for images" {
  mixed_photos
  refuses 2 'mixed sizes' convoy train --data mixed --model cnn -o out
  says 'hint: .*--image-size'
  refuses 2 'is not a size' convoy train --data mixed --model cnn --image-size 8x -o out
  refuses 2 'is not from 0.01 to 1' convoy train --data mixed --model cnn --image-size 8 --crop-pct 87.5 -o out
  refuses 2 'is for images' convoy train --data rows --model linear --image-size 8 -o out
  refuses 2 'go with --model' convoy eval run --data rows --image-size 8
}

@test "a model resizes and crops as timm does" {
  mixed_photos
  for size in 12x12 9x14; do
    convoy train --data mixed --model linear --image-size "$size" --crop-pct 0.8 --steps 1 --lr 0 -q --force -o net
    pixels crop-as-timm photos "${size%x*}" "${size#*x}" 0.8
    convoy shard cropped.npy --label-file cropped-labels.npy -q --force -o cropped
    # The same weights, with a crop that leaves the arrays as they are.
    convoy train --data mixed --model net --crop-pct 1 --steps 1 --lr 0 -q --force -o uncropped
    pixels check-same-loss 0.002 net mixed uncropped cropped
  done
}

@test "training on images learns, and repeats from its config on one core" {
  mixed_photos
  convoy train --data mixed --model cnn --image-size 12x16 --crop-pct 0.9 --epochs 10 --batch-size 8 --threads 1 -q -o a
  succeeds convoy eval a --data mixed --json
  holds '.accuracy > 0.9'
  taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" convoy train --config a/config.toml -q -o b
  cmp a/model.safetensors b/model.safetensors
}

@test "arrays and image files, grey and colour, serve each other's models" {
  pixels make-classes grey L 16
  convoy shard grey -q -o files
  convoy shard grey.npy --label-file grey-labels.npy -q -o arrays
  mixed_photos
  convoy train --data arrays --model linear --steps 2 -q -o on-arrays
  convoy train --data arrays --model linear --steps 2 --image-size 10 -q -o on-resized
  convoy train --data mixed --model linear --steps 2 --image-size 10 -q -o on-colour
  for model in on-arrays on-resized on-colour; do
    pixels check-same-loss 0.00001 "$model" arrays "$model" files
  done
  succeeds convoy eval on-arrays --data mixed
  says 'made grey'
  succeeds convoy train --data files --model on-colour --steps 1 -o tuned
}
