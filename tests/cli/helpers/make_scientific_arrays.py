"""Writes the inputs of scientific_arrays.bats: `make_scientific_arrays.py KIND`, into the current folder.

Beside each file goes what its writer meant by it, as a plain array or as CSV.
"""

import csv
import pickle
import subprocess
import sys

import h5py
import numpy as np

RANDOM = np.random.default_rng(0)
N = 24
Y = np.arange(N) % 2


def save(name, x, y=Y, **attributes):
    with h5py.File(name, "w") as file:
        file["x"], file["y"] = x, y
        file["x"].attrs.update(attributes)


def meant(name, x, y=Y):
    np.savez(name, x=x, y=y)


def write_csv(name, rows):
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def packed():
    kelvin = RANDOM.integers(1080, 1200, (N, 4, 5)) / 4
    meant("kelvin.npz", kelvin)
    save("year1.nc", ((kelvin - 280) * 4).astype("i2"), scale_factor=0.25, add_offset=280.0)
    save("year2.nc", ((kelvin - 290) * -8).astype(">i4"), scale_factor=np.float32([-0.125]), add_offset="290")
    save(
        "unsigned.nc", ((kelvin - 238) * 4).astype("u1").view("i1"), scale_factor=0.25, add_offset=238, _Unsigned="true"
    )
    save("vector.nc", kelvin, scale_factor=[1, 2])
    with h5py.File("grid.nc", "w") as file:
        file["x"], file["y"], file["lat"], file["area"] = kelvin, Y, np.arange(4.0), np.ones((N, 5))
        file["x"].attrs["coordinates"] = "area"
        file["lat"].make_scale("lat")
        file.create_dataset("lon", (5,), "f4").make_scale("This is a netCDF dimension but not a netCDF variable.  5")
        file["name"] = np.array([b"ant", b"be"])[Y].view("S1").reshape(N, 3)
        file["name"].dims[1].attach_scale(file["lon"])
    with h5py.File("series.nc", "w") as file:
        file["time"], file["x"], file["y"] = np.arange(N), kelvin[:, 0, 0], Y
        file["time"].make_scale("time")


def missing():
    rows = RANDOM.integers(0, 100, (N, 3)).astype("f4")
    gaps = np.zeros(rows.shape, bool)
    gaps[[2, 5, 5], [0, 1, 2]] = True
    write_csv("rows.csv", np.column_stack([np.where(gaps, "", rows.astype(str)), Y]))

    def holed(value, dtype):
        return np.where(gaps, value, rows).astype(dtype)

    save("fill.nc", holed(-999, "i2"), _FillValue=np.int16(-999))
    save("nan.nc", holed(np.nan, "f4"), _FillValue=np.float32("nan"))
    save("wider.nc", holed(1e20, "f4"), missing_value=[-1.0, 1e20])
    save("range.nc", holed(120, "u1"), valid_range=np.uint8([0, 100]))
    save("least.nc", holed(-5, "f8"), valid_min=0.0)
    save("unpacked.nc", holed(120, "i2") * 2, scale_factor=0.5, valid_max=100.0)
    save("unsigned.nc", holed(-1, "i1"), _FillValue=np.int8(-1), _Unsigned="true")
    with h5py.File("default.nc", "w") as file:
        file.create_dataset("x", data=holed(9.969209968386869e36, "f4"), fillvalue=9.969209968386869e36)
        file["y"] = Y

    sea = RANDOM.integers(280, 290, (N, 2, 5, 6)).astype("f8")
    sea[:, 0, :2, :2] = np.nan
    meant("sea.npz", np.where(np.isnan(sea), np.nanmean(sea, (2, 3), keepdims=True), sea))
    save("sea.nc", np.nan_to_num(sea, nan=1e20).astype("f4"), _FillValue=np.float32(1e20))
    sea[3, 1] = np.nan
    save("blank.nc", sea, _FillValue=np.nan)
    with h5py.File("targets.nc", "w") as file:
        file["x"], file["y"] = rows, np.where(gaps[:, 0], -9, Y)
        file["y"].attrs["_FillValue"] = -9


def matlab():
    def save_mat(name, **variables):
        with h5py.File(name, "w", userblock_size=512) as file:
            file["#refs#/a"] = np.ones((N, N))
            for key, value in variables.items():
                file[key] = value.T
                file[key].attrs["MATLAB_class"] = np.bytes_("char" if value.dtype == "u2" else "double")

    rows, images = RANDOM.normal(size=(N, 5)), RANDOM.normal(size=(N, 3, 5, 6))
    meant("rows.npz", rows)
    meant("square.npz", rows[:5], Y[:5])
    meant("images.npz", images)
    save_mat("rows.mat", x=rows, y=Y[:, None] * 1.0, title=np.full((N, 4), 97, "u2"))
    save_mat("columns.mat", x=rows.T, y=np.eye(2)[Y].T)
    save_mat("square.mat", x=rows[:5], y=Y[None, :5] * 1.0)
    save_mat("images.mat", x=images.transpose(2, 3, 1, 0), y=Y[:, None] * 1.0)
    save_mat("first.mat", x=images, y=Y[:, None] * 1.0)


def filters():
    x = np.repeat(RANDOM.integers(0, 9, (N, 1)), 500, axis=1).astype("f4")
    x[:, :200] = RANDOM.integers(0, 50, (N, 200))
    meant("plain.npz", x)
    for name, number in {"lzf": "lzf", "bzip2": 307, "blosc": 32001, "lz4": 32004}.items():
        if number == "lzf" or h5py.h5z.filter_avail(number):
            with h5py.File(f"{name}.h5", "w") as file:
                file["y"] = Y
                file.create_dataset("x", data=x, chunks=(10, 500), compression=number)
    frame = subprocess.run(["zstd", f"--stream-size={x.nbytes}"], input=x.tobytes(), capture_output=True, check=True)
    for name, number in {"zstd": 32015, "blosc2": 32026, "absent": 32004}.items():
        with h5py.File(f"{name}.h5", "w") as file:
            file["y"] = Y
            array = file.create_dataset(
                "x", x.shape, "f4", chunks=x.shape, compression=number, allow_unknown_filter=True
            )
            array.id.write_direct_chunk((0, 0), frame.stdout)


def labels():
    x = RANDOM.integers(0, 255, (N, 6, 6, 3), "u1")
    np.save("pictures.npy", x)
    np.save("flat.npy", Y)
    np.save("deep.npy", Y.reshape(N, 1, 1, 1))
    np.savez("labels.npz", Y)
    np.savez("both.npz", x=x, train=Y, test=Y[:4])
    np.savez("two.npz", coarse=Y, fine=np.arange(N) % 4)
    np.savez("masks.npz", x=x, mask=x[..., 0] // 128)
    with h5py.File("labels.h5", "w") as file:
        file["y"] = Y.astype("u1").reshape(N, 1, 1, 1)
    spellings = np.array(["z\u00e8bre", "ze\u0300bre\u00a0", "ant"])[np.arange(N) % 3]
    spellings[2] = "ANT"
    np.savez("names.npz", x=x, wide=spellings, latin=np.char.encode(np.array(["z\u00e8bre", "ant"])[Y], "latin-1"))


def records():
    fields = [("pt", ">f4"), ("pos", [("x", "f8"), ("y", "i2")]), ("emb", "f2", (2,)), ("ok", "?"), ("kind", "S6")]
    table = np.zeros(N, np.dtype([*fields, ("flavour", "i4")], align=True))
    for column in table["pt"], table["pos"]["x"], table["pos"]["y"], table["emb"]:
        column[:] = RANDOM.integers(-200, 200, column.shape) / 4
    table["pt"][3] = np.nan
    table["ok"], table["flavour"] = RANDOM.random(N) < 0.5, Y
    kinds = RANDOM.choice(["ant", "z\u00e8bre"], N)
    table["kind"] = np.char.encode(kinds)
    rows = [["" if np.isnan(r[0]) else r[0], *r[1], *r[2], r[3], kind, r[5]] for r, kind in zip(table, kinds)]
    write_csv("jets.csv", [["pt", "pos.x", "pos.y", "emb.0", "emb.1", "ok", "kind", "flavour"], *rows])
    np.save("jets.npy", table)

    def with_kind(dtype, values, last=(("flavour", "i4"),)):
        other = np.zeros(N, [*fields[:-1], ("kind", dtype), *last])
        for name in other.dtype.names:
            other[name] = values if name == "kind" else table[name]
        return other

    np.savez_compressed("jets.npz", jets=with_kind("U5", kinds))
    np.savez("beside.npz", jets=with_kind("U5", kinds, ()), flavour=Y)
    for name, jets in {
        "jets.h5": table,
        "variable.h5": with_kind(h5py.string_dtype(), kinds),
        "enum.h5": with_kind(h5py.enum_dtype({"ant": 0, "z\u00e8bre": 7}, "i1"), (kinds != "ant") * 7),
    }.items():
        with h5py.File(name, "w") as file:
            file.create_dataset("jets", data=jets, chunks=(7,), compression="gzip")
            file["runs"] = np.zeros(2, [("run", "i4"), ("energy", "f4")])
    with h5py.File("mixed.h5", "w") as file:
        file["jets"], file["images"] = table, RANDOM.normal(size=(N, 4, 5))
    with h5py.File("ragged.h5", "w") as file:
        file["jets"] = np.array(
            [(y / 2, np.ones(y), y) for y in Y], [("a", "f4"), ("hits", h5py.vlen_dtype("f8")), ("y", "i4")]
        )
    np.save("wide.npy", np.zeros(0, [("a", "u1", (300_000,))]))

    days = np.datetime64("1969-12-20") + np.arange(N)
    times = np.datetime64("2024-02-29T23:00:00.000") + RANDOM.integers(0, 10**9, N) * 250
    times[2] = "NaT"
    waits = RANDOM.integers(0, 999, N)
    np.save("dates.npy", np.rec.fromarrays([days, times, waits.astype("m8[m]"), Y], names="day,time,wait,y"))
    write_csv(
        "dates.csv",
        [["day", "time", "wait", "y"], *zip(days, np.char.replace(times.astype(str), "NaT", ""), waits * 60, Y)],
    )


def pandas():
    """The two layouts of DataFrame.to_hdf, as pandas 3 writes them."""
    floats, sizes = RANDOM.integers(0, 99, (N, 2)) / 4, RANDOM.integers(-1, 2, N).astype("i1")
    times = np.datetime64("2024-01-01T06:30:00", "us") + RANDOM.integers(0, 99, N).astype("m8[h]")
    names = ["a", "y", "b\u00e9\u20ac", "when", "size"]
    columns = [floats[:, 0], Y, floats[:, 1], times.astype("M8[s]"), np.array(["large", "small", ""])[sizes]]
    write_csv("frame.csv", [names, *zip(*columns)])
    blocks = [
        ([names[0], names[2]], floats, "float64"),
        (["y"], Y[:, None], "int64"),
        (["when"], times.view("i8")[:, None], "datetime64[us]"),
        (["size"], sizes[:, None], "int8"),
    ]

    def pickled(value):
        return np.bytes_(pickle.dumps(value, 0))

    with h5py.File("fixed.h5", "w") as file:
        group = file.create_group("df")
        group.attrs["pandas_type"] = np.bytes_("frame")
        group["axis0"], group["axis1"] = np.char.encode(names), RANDOM.permutation(N)
        group["axis1"].attrs.update(kind=np.bytes_("integer"), name=pickled(None))
        for i, (items, values, dtype) in enumerate(blocks):
            group[f"block{i}_items"], group[f"block{i}_values"] = np.char.encode(items), values
            group[f"block{i}_values"].attrs["value_type"] = np.bytes_(dtype)
        group["block3_values"].attrs["PSEUDOATOM"] = np.bytes_("object")
    with h5py.File("table.h5", "w") as file:
        group = file.create_group("df")
        group.attrs.update(pandas_type=np.bytes_("frame_table"), info=pickled({}), non_index_axes=pickled([(1, names)]))
        fields = [(f"values_block_{i}", values.dtype, values.shape[1:]) for i, (_, values, _) in enumerate(blocks)]
        group["table"] = np.array(list(zip(range(N), *[block[1] for block in blocks])), [("index", "i8"), *fields])
        attributes = group["table"].attrs
        attributes.update(index_kind=np.bytes_("integer"), values_block_3_meta=np.bytes_("category"))
        for i, (items, _, dtype) in enumerate(blocks):
            attributes.update({f"values_block_{i}_kind": pickled(items), f"values_block_{i}_dtype": np.bytes_(dtype)})
        categories = np.array([(0, b"large"), (1, b"small")], [("index", "i8"), ("values", "S5")])
        group["meta/values_block_3/meta/table"] = categories


def doubles():
    ordinary = RANDOM.normal(size=(N, 3))
    np.save("ordinary.npy", np.column_stack([ordinary, np.full(N, 0.1), 2020 + Y]))
    times = np.column_stack([ordinary, 1.7e9 + np.arange(N)])
    np.save("times.npy", times)
    np.save("late.npy", np.arange(N) >= N // 2)
    save("times.nc", np.arange(N, dtype="i2"), add_offset=1.7e9)
    # The start of these says nothing of their last column.
    long = np.column_stack([RANDOM.normal(size=(12_000, 99)), np.full(12_000, 1000.1)])
    np.save("constant.npy", long)
    long[-2:, -1] += 1e-6
    np.save("drifting.npy", long)


def large():
    """Enough for several bands, and for the thread that reads ahead."""
    for name, shape, dtype in [("rows", (40_000, 37), "f4"), ("pictures", (35_000, 3, 7, 9), "u1")]:
        x = RANDOM.integers(0, 4, shape).astype(dtype)
        np.save(f"{name}.npy", x)
        np.save(f"{name}-fortran.npy", np.asfortranarray(x))
        np.savez(f"{name}.npz", x=x)


globals()[sys.argv[1]]()
