#!/usr/bin/env bats
# convoy shard: signals, volumes, several inputs, and arrays of targets for each pixel

load ../helpers/fixtures
load ../helpers/tables

# with_numpy CODE: normal(SIZE...) gives random float32 values.
with_numpy() {
  "$CONVOY_PYTHON" -c "import numpy as np
random = np.random.default_rng(0)
normal = lambda *shape: random.normal(size=shape).astype('f4')
$1"
}

# has_shape SHAPE ARGUMENT...
has_shape() {
  succeeds convoy shard "${@:2}" --force -o out --json
  holds ".shape == $1"
}

# exports EXPRESSION: the first input of `data` has these values.
exports() {
  convoy inspect data --npy found.npy --force
  with_numpy "np.testing.assert_array_equal(np.load('found.npy'), $1)"
}

# gives REFERENCE ARGUMENT...: sharding with these arguments gives the bytes of the folder REFERENCE.
gives() {
  shards "${@:2}"
  diff -r "$1" data
}

@test "an array with an axis of features is a signal, and each feature has its own statistics" {
  with_numpy 'x = normal(40, 30, 3) * np.float32([100, 1, 1]); np.save("jets.npy", x)
np.save("first.npy", x.transpose(0, 2, 1).copy())
np.save("wide.npy", normal(40, 20, 14) * np.float32([50] + 13 * [1]))
np.save("four.npy", normal(40, 4, 4) * np.float32([100, 1, 1, 5]))
np.save("ecg.npy", (normal(4, 12, 500) * 100).astype("i2"))
np.save("dna.npy", np.eye(4, dtype="u1")[random.integers(0, 4, (5, 100))])'
  shards jets.npy
  says 'as 40 signals of shape \[3, 30\] \(--layout nlc\).*--layout nhw'
  describes data '.input_statistics.std | .[0] > 90 and .[1] < 1.1'
  exports 'np.load("first.npy")'
  cp -r data jets
  gives jets first.npy
  has_shape '[14, 20]' wide.npy
  has_shape '[4, 4]' four.npy
  has_shape '[12, 500]' ecg.npy
  has_shape '[4, 100]' dna.npy
  has_shape '[1, 30, 3]' jets.npy --layout nhw
  cp -r out pictures
  has_shape '[1, 30, 3]' jets.npy --like pictures
  has_shape '[1, 6]' x.npy --layout nl
}

@test "what looks like grey images stays so, with a note only for floats that are not square" {
  with_numpy 'np.save("digits.npy", np.floor(abs(normal(200, 8, 8)) * np.float32([0.4, 3, 8, 8, 8, 8, 3, 0.5])))
np.save("spectrograms.npy", np.exp(normal(20, 32, 100) - np.arange(32, dtype="f4")[:, None] / 3))
spot = np.float32([1, 1, 2, 3, 100, 3, 2, 1, 1]); np.save("jets.npy", abs(normal(50, 9, 9)) * np.outer(spot, spot))
np.save("strips.npy", random.integers(0, 255, (9, 8, 32), "u1"))'
  with_numpy 'np.save("bands.npy", np.load("spectrograms.npy").transpose(0, 2, 1))
np.save("decibels.npy", normal(20, 100, 40) * 3 - np.arange(40, dtype="f4") * 2)
np.save("borders.npy", normal(20, 30, 48) * np.float32(4 * [1e-5] + 40 * [1] + 4 * [1e-5]))'
  for file in spectrograms bands decibels borders; do
    shards $file.npy
    says 'as 20 grey images .*--layout nlc or --layout ncl'
  done
  for file in images digits jets strips; do
    shards $file.npy --json
    holds '.shape | length == 3 and .[0] == 1'
    [[ ${stderr:?} != *--layout* ]]
  done
}

@test "volumes have five axes, or four with no axis of channels" {
  with_numpy 'x = normal(3, 2, 5, 6, 7); np.save("first.npy", x); np.save("last.npy", np.moveaxis(x, 1, -1).copy())
np.save("cubes.npy", normal(2, 8, 8, 8)); np.save("bands.npy", normal(2, 13, 32, 32)); np.save("six.npy", x[None])
np.save("cdhw.npy", x[0]); np.save("dhwc.npy", np.moveaxis(x[0], 0, -1).copy())'
  shards first.npy
  exports 'np.load("first.npy")'
  cp -r data first
  gives first last.npy
  for layout in cdhw dhwc; do
    shards $layout.npy --layout $layout
    exports 'np.load("first.npy")[:1]'
  done
  has_shape '[1, 8, 8, 8]' cubes.npy
  says 'as 2 volumes .*--layout ndhw'
  refuses 2 'first or last, or it could hold volumes' convoy shard bands.npy -o none
  says 'hint: .*nchw for samples of \[13, 32, 32\].*nhwc.*ndhw for samples of \[1, 13, 32, 32\]'
  refuses 1 'samples need 1 to 5 dimensions' convoy shard six.npy -o none
}

@test "--array may be repeated, and --like finds the arrays again" {
  with_numpy 'a = dict(image=random.integers(0, 255, (6, 3, 5, 4), "u1"), mass=normal(6), track=normal(6, 4, 4))
np.savez("a.npz", y=np.arange(6) % 2, short=normal(5), **a)
np.savez("new.npz", other=normal(6), **dict(reversed(a.items())))
np.savez("renamed.npz", image=a["image"], m=a["mass"], track=a["track"])'
  arrays=(--array image --array mass --array track)
  refuses 2 '"image" has the shape .*first or last' convoy shard a.npz "${arrays[@]}" -o out
  says 'hint: .*--layout image=nchw'
  convoy shard a.npz "${arrays[@]}" --layout nchw --layout track=nlc --label y -o first
  inputs='.inputs | to_entries | map([.key, .value.shape, .value.dtype])'
  describes first "$inputs"' == [["image", [3, 5, 4], "uint8"], ["mass", [1], "float32"], ["track", [4, 4], "float32"]]'
  expected=$(convoy inspect first --json | jq -c .inputs)
  for source in a.npz new.npz 'renamed.npz --array track --array m --array image'; do
    # shellcheck disable=SC2086
    shards $source --like first --layout track=nlc
    describes data "(.inputs | map_values(.input_statistics.max) | tojson) == ($expected | map_values(.input_statistics.max) | tojson)"
  done
  refuses 1 'renamed.npz lacks the input "mass", which --like has' convoy shard renamed.npz --like first -o out
  refuses 1 'x.npy is one array, but --like has the inputs image, mass, track' convoy shard x.npy --like first -o out
  refuses 2 '--array names 1 input, but --like has image' convoy shard a.npz --array mass --like first -o out
  refuses 1 '"short" has 5 samples, but "mass" has 6' convoy shard a.npz --array mass --array short -o out
  refuses 2 'has no array "trak"' convoy shard a.npz --array mass --array trak -o out
  refuses 2 '--array names "mass" twice' convoy shard a.npz --array mass --array mass -o out
  refuses 2 '--layout names "y", which is not an input' convoy shard a.npz --array mass --layout y=nl -o out
  refuses 2 '--layout ndhwc applies to none' convoy shard a.npz "${arrays[@]}" --layout ndhwc -o out
}

@test "an array of the input's extent is a mask, and settles the layout" {
  with_numpy 'x = normal(4, 3, 5, 4); mask = np.arange(80).reshape(4, 5, 4) % 3 * 2; mask[0, 0] = 255
np.savez("a.npz", x=x, mask=mask); np.save("x.npy", x); np.save("mask.npy", mask); np.save("axis.npy", mask[:, None] * 1.0)
np.save("last.npy", np.moveaxis(x, 1, -1).copy()); np.save("small.npy", mask[:, :4]); np.save("hot.npy", x > 0)
np.save("soft.npy", mask / 4); np.save("one.npy", x[0]); np.save("one-mask.npy", mask[1])'
  shards a.npz --label mask --ignore-label 255
  describes data '.per_pixel and .shape == [3, 5, 4] and .classes == {"0": 25, "2": 26, "4": 25}'
  cp -r data named
  gives named a.npz --like named
  shards x.npy --label-file mask.npy
  cp -r data files
  gives files x.npy --label-file axis.npy
  gives files last.npy --label-file - <mask.npy
  has_shape '[3, 5, 4]' one.npy --label-file one-mask.npy
  refuses 1 'small.npy has the shape \[4, 4, 4\], but a mask .* needs \[4, 5, 4\]' \
    convoy shard x.npy --layout nchw --label-file small.npy -o none
  refuses 1 'hot.npy .* 3 values for each pixel' convoy shard x.npy --layout nchw --label-file hot.npy -o none
  refuses 1 'soft.npy, mask 1: it holds 63.75' convoy shard x.npy --label-file soft.npy -o none
  refuses 2 '--ignore-label applies to masks' convoy shard images.npy --label-file labels.npy --ignore-label 0 -o none
}

@test "a stack and a mask of its shape are images, with a note, and a signal may have a class at each position" {
  with_numpy 'x = normal(6, 20, 3); np.save("stack.npy", x); np.save("mask.npy", x > 0)
np.save("places.npy", (x > 0).sum(2)); np.save("hot.npy", np.eye(20)[:6])'
  has_shape '[1, 20, 3]' stack.npy --label-file mask.npy
  says 'as 6 images .*if the file is one volume, pass --layout dhw'
  has_shape '[1, 6, 20, 3]' stack.npy --label-file mask.npy --layout dhw
  shards stack.npy --label-file places.npy
  describes data '.per_pixel and .shape == [3, 20] and ([.classes[]] | add) == 120'
  shards stack.npy --label-file hot.npy
  describes data '.per_pixel != true and (.classes | length) == 6'
}

@test "numbers for each pixel have channels in the input's layout, and NaN is ignored" {
  with_numpy 'x = normal(2, 3, 5, 6); y = np.ones((2, 2, 5, 6), "f4") * np.float32([1, 7])[:, None, None]
y[0, :, 0] = np.nan; last = lambda a: np.moveaxis(a, 1, -1).copy()
np.savez("first.npz", x=x, y=y, u=y[:, 0], v=y[:, 1].astype("f2"), bad=np.nan_to_num(y, nan=np.inf), wide=normal(2, 5, 7))
np.savez("last.npz", x=last(x), y=last(y))'
  shards first.npz --array x --regress y
  describes data '.per_pixel and .targets == ["y.1", "y.2"] and .target_statistics.mean == [1, 7]'
  cp -r data first
  gives first last.npz --regress y
  gives first last.npz --like first
  shards first.npz --array x --regress v,u
  describes data '.targets == ["v", "u"] and .target_statistics.mean == [7, 1]'
  shards first.npz --array x --regress v
  describes data '.target_statistics.mean == [7]'
  refuses 1 '"bad", sample 1, value 1: inf' convoy shard first.npz --array x --regress bad -o out
  refuses 1 '"wide" has the shape \[2, 5, 7\], but .* needs \[2, 5, 6\]' convoy shard first.npz --array x --regress wide -o out
}

@test "a large volume is stored in tiles, with the same bytes from any layout or format" {
  need_readers hdf5
  with_numpy 'import h5py
x = random.integers(0, 9, (1, 2, 66, 256, 256)).astype("f4"); mask = (x[0, 0] > 4).astype("u1")
np.save("mask.npy", mask); np.save("ncdhw.npy", x); np.save("dhwc.npy", np.moveaxis(x[0], 0, -1).copy())
np.save("fortran.npy", np.asfortranarray(x))
with h5py.File("wide.h5", "w") as file: file["x"] = x.astype("f8")'
  shards dhwc.npy --layout dhwc --label-file mask.npy
  describes data '.input == "raster" and .shape == [2, 66, 256, 256] and .per_pixel'
  exports 'np.load("ncdhw.npy")'
  shards ncdhw.npy
  cp -r data plain
  gives plain dhwc.npy --layout dhwc
  gives plain fortran.npy
  gives plain wide.h5
}

@test "a bad large sample is skipped whole, and its mask with it" {
  with_numpy 'x = normal(3, 33, 256, 256); x[1, 0, 0, 5] = np.nan; np.save("x.npy", x)
np.save("mask.npy", np.broadcast_to(np.uint8([1, 2, 3])[:, None, None, None], x.shape))'
  refuses 1 'x.npy, sample 2, value 6: nan' convoy shard x.npy --label-file mask.npy -o out
  shards x.npy --label-file mask.npy --skip-bad
  describes data '.classes | keys == ["1", "3"]'
  exports 'np.load("x.npy")[[0, 2], None]'
}

@test "files of different extents are rasters of mixed sizes" {
  with_numpy 'for name, shape in {"a": (4, 5, 6), "b": (7, 5, 3)}.items():
    np.savez(name, x=normal(*shape), mask=np.ones(shape, "u1") * (name == "a"), age=[30.0, 2.0])
    np.save(f"{name}-signal.npy", normal(shape[0] * 10, 2))
np.save("three.npy", normal(10, 3))'
  shards a.npz b.npz --array x --array age --layout dhw --label mask
  describes data '.input == "raster" and .shape == [1, null, null, null] and .classes == {"0": 105, "1": 120} and
    .inputs.age.shape == [2]'
  shards a-signal.npy - --layout lc <b-signal.npy
  describes data '.input == "raster" and .shape == [2, null] and .samples == 2'
  cp -r data signals
  has_shape '[2, null]' a-signal.npy --like signals
  refuses 1 'three.npy has samples of float32 \[3, 10\]' convoy shard a-signal.npy three.npy --layout lc -o none
  shards a.npz --array x --layout dhw --label mask
  describes data '.input == "array"'
}

@test "--like a model that slides a window takes any extent" {
  with_numpy 'x = normal(4, 16, 16); np.savez("a.npz", x=x, mask=x > 0); np.save("new.npy", normal(2, 19, 23))'
  convoy shard a.npz --label mask -o slices
  convoy train --data slices --model unet:4,8 --patch 8 --epochs 1 -q -o model
  shards new.npy --like model
  describes data '.input == "raster" and .samples == 2 and .shape == [1, null, null]'
}

@test "features whose scales spread widely are a signal, even without a jump or on a long axis" {
  with_numpy 'np.save("smooth.npy", normal(60, 30, 16) * np.geomspace(1000, 0.01, 16))
np.save("longer.npy", normal(60, 100, 17) * np.geomspace(1000, 0.01, 17))
np.save("few.npy", abs(normal(60, 6, 4)) * [100, 20, 3, 1])
np.save("many.npy", normal(20, 100, 40) * (20 * [1] + [1000] + 19 * [1]))'
  has_shape '[16, 30]' smooth.npy
  has_shape '[17, 100]' longer.npy
  has_shape '[4, 6]' few.npy
  has_shape '[40, 100]' many.npy
}

@test "--like settles the layout by its shape, and says so where it cannot" {
  with_numpy 'np.save("oblong.npy", normal(9, 4, 5)); np.save("square.npy", normal(9, 4, 4))'
  convoy shard oblong.npy --layout ncl --no-shuffle -o oblong
  gives oblong oblong.npy --like oblong
  convoy shard square.npy --layout ncl -o square
  refuses 2 'first or last' convoy shard square.npy --like square -o out
  says 'hint: --like has this shape either way, so repeat the layout'
}

@test "an array cannot be both an input and a target or the weight" {
  with_numpy 'x = normal(6, 5, 5); np.savez("a.npz", x=x, m=x > 0, y=np.arange(6) % 2, z=abs(normal(6)))'
  for roles in 'y --label y' 'y --labels y' 'z --regress z' 'm --label m'; do
    # shellcheck disable=SC2086
    refuses 2 'is both an input and a target' convoy shard a.npz --array x --array $roles -o out
  done
  for roles in 'y --label-file ./a.npz --label y' 'z --regress-file a.npz --regress z' 'z --weight-file a.npz --weight z'; do
    # shellcheck disable=SC2086
    refuses 2 'is both an input and what --[a-z]*-file reads' convoy shard a.npz --array x --array $roles -o out
  done
  refuses 2 'x.npy is both an input and what --regress-file' convoy shard x.npy --regress-file x.npy -o out
  says 'hint: .*--target input'
  shards a.npz --array x --label-file a.npz --label y
  describes data '.classes == {"0": 3, "1": 3}'
}

@test "mistakes with arrays of masks name their cure" {
  with_numpy 'x = normal(6, 5, 5); np.savez("a.npz", x=x, m=x > 0, w=abs(x)); np.save("v.npy", x); np.save("m.npy", x > 0)'
  refuses 2 '--masks does not apply' convoy shard v.npy --masks m.npy -o out
  says 'hint: .*--label-file'
  refuses 1 'a sample has one weight' convoy shard a.npz --array x --label m --weight w -o out
  says 'hint: .*--ignore-label'
  refuses 1 'would get none of the 1 sample' convoy shard v.npy --layout dhw --label-file m.npy --split a=0.5,b=0.5 -o out
  says 'hint: .*leave out --split'
  succeeds convoy shard v.npy --label-file m.npy --split a=0.5,b=0.5 -o out
  says 'neighbours may land in different splits.*--group'
}
