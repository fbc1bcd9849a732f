#!/usr/bin/env bats
# convoy shard on Parquet and Arrow files. Each CSV file here is what pandas writes of the same table.

# shellcheck disable=SC2154  # `run` sets output and stderr
load ../helpers/fixtures
load ../helpers/records

@test "Parquet's numbers, booleans and strings come out as they do from CSV" {
  with_arrow '
table = pa.table(dict(
    id=[2**62 + 1, 2**62 + 2, -5, 7], small=pa.array([3, None, -128, 3], pa.int8()),
    large=pa.array([2**64 - 1, 5, 2**63, 1], pa.uint64()), single=pa.array([0.1, float("nan"), None, 1e-5], pa.float32()),
    half=pa.array([0.5, -2.0, None, 0.25], pa.float32()).cast(pa.float16()),
    price=pa.array([Decimal("1.250"), Decimal("-0.001"), None, Decimal(0)], pa.decimal128(9, 3)),
    flag=[True, False, None, True], town=[" Köln", "", "NA", "Köln"], old=[b"a", b"b", None, b"a"],
    kind=pa.array(["z", None, "b", "z"]).dictionary_encode(), none=[None] * 4, y=[1.0, 0.0, 1.0, 0.0]))
pq.write_table(table, "t.parquet", row_group_size=3)
with pa.ipc.new_file("t.feather", table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
    file.write_table(table, max_chunksize=3)'
  table t.csv id,small,large,single,half,price,flag,town,old,kind,none,y \
    '4611686018427387905,3,18446744073709551615,0.1,0.5,1.250,True, Köln,a,z,,1.0' \
    4611686018427387906,,5,,-2.0,-0.001,False,,b,,,0.0 -5,-128,9223372036854775808,,,,,NA,,b,,1.0 \
    7,3,1,1e-05,0.25,0.000,True,Köln,a,z,,0.0
  reads_as t.csv t.parquet --id id --label y --categorical large
  says 't.parquet: 12 columns of Parquet'
  [[ $(convoy inspect data --csv | sed -n 2p) == 4611686018427387905,* ]]
  reads_as t.csv t.parquet --id single --label y --categorical small,half,price --drop id
  reads_as t.csv t.feather --id id --label y --categorical large
  gzip <t.parquet | convoy shard - --id id --label y --categorical large --no-shuffle --force -o data
  diff <(convoy inspect expected --csv) <(convoy inspect data --csv)
}

@test "Parquet's dates and times are spelled as pandas spells them, and durations are seconds" {
  with_arrow '
moments = [datetime(2024, 1, 2, 3, 4, 5), datetime(2024, 7, 1, 23, 0, 0, 250000)]
table = pa.table(dict(
    day=[date(2024, 2, 29), date(1969, 12, 31)], naive=pa.array(moments, pa.timestamp("ms")),
    utc=pa.array(moments, pa.timestamp("ms", "UTC")), east=pa.array(moments, pa.timestamp("ms", "+05:30")),
    clock=pa.array([time(8, 30), time(23, 59, 59)], pa.time64("us")), wait=[timedelta(days=1), timedelta(seconds=1.5)],
    key=pa.array([bytes(range(16)), bytes(16)], pa.uuid()), x=[0.5, 0.25], y=[1, 0]))
pq.write_table(table, "t.parquet")
far = pa.table(dict(naive=pa.array([datetime(9999, 12, 31), moments[0]], pa.timestamp("us")), x=[0.5, 0.25], y=[1, 0]))
pq.write_table(far, "spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False)'
  spells() {
    shards t.parquet --id "$1" --label y --drop "$(printf '%s\n' day naive utc east clock wait key | grep -vx "$1" | paste -sd,)"
    stores "$1,x,y" "$2,0.5,1" "$3,0.25,0"
  }
  spells day 2024-02-29 1969-12-31
  spells naive '2024-01-02 03:04:05' '2024-07-01 23:00:00.250'
  spells utc '2024-01-02 03:04:05+00:00' '2024-07-01 23:00:00.250+00:00'
  spells east '2024-01-02 08:34:05+05:30' '2024-07-02 04:30:00.250+05:30'
  spells clock 08:30:00 23:59:59
  spells wait 86400.0 1.5
  spells key 00010203-0405-0607-0809-0a0b0c0d0e0f 00000000-0000-0000-0000-000000000000
  shards spark.parquet --id naive --label y
  stores naive,x,y '9999-12-31 00:00:00,0.5,1' '2024-01-02 03:04:05,0.25,0'
}

@test "Parquet's structs and lists of one length become several columns" {
  with_arrow '
save("t.parquet", pos=[None, {"x": 1.5, "tags": ["a", "b"]}, {"x": None, "tags": ["b", "b"]}],
     fixed=pa.array([[4, 2], [9, None], [1, 1]], pa.list_(pa.int32(), 2)), grid=[[], [[0.5], [2.5]], [None, [3.5]]], y=[1, 0, 1])
save("late.parquet", v=[None] * 999 + [[1.5, 2.5]], x=[0.5, 0.25] * 500)'
  table t.csv pos.x,pos.tags.0,pos.tags.1,fixed.0,fixed.1,grid.0.0,grid.1.0,y ,,,4,2,,,1 1.5,a,b,9,,0.5,2.5,0 ,b,b,1,1,,3.5,1
  reads_as t.csv t.parquet --label y
  shards t.parquet --label y --drop pos.tags,grid,fixed.0
  stores pos.x,fixed.1,y ,2,1 1.5,,0 ,1,1
  shards late.parquet
  [[ $(convoy inspect data --csv | sed -n '1p;$p') == $'v.0,v.1,x\n1.5,2.5,0.25' ]]
}

@test "a Parquet column that cannot be read is refused by name, and --drop is the cure" {
  with_arrow '
rest = dict(x=[0.5, 0.25], y=[1, 0])
save("lists.parquet", bad=[[1, 2], [3]], **rest)
save("map.parquet", bad=pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())), **rest)
save("bytes.parquet", bad=[b"ok", b"\x89PNG"], **rest)
period = pa.field("bad", pa.int64(), metadata={"ARROW:extension:name": "pandas.period"})
pq.write_table(pa.table([[648, 649], *rest.values()], pa.schema([period, ("x", pa.float64()), ("y", pa.int64())])), "period.parquet")
deep = 1
for _ in range(40): deep = {"a": deep}
save("deep.parquet", bad=[deep, deep], **rest)
save("inf.parquet", x=[0.5, 0.25, 0.75, float("-inf")], y=[1, 0, 1, 0])'
  for case in 'lists.parquet, row 2: .*"bad" has a list of 1 value, after one of 2' 'map.parquet: .*"bad".* map<' \
    'bytes.parquet, row 2: .*"bad" holds bytes' 'period.parquet: .*"bad" holds .*periods' 'deep.parquet: .*over 32 deep'; do
    refuses 1 "$case" convoy shard "${case%%.*}.parquet" --label y -o out
    says 'hint: .*--drop "bad"'
    shards "${case%%.*}.parquet" --label y --drop bad
    stores x,y 0.5,1 0.25,0
  done
  convoy train --data data --model linear --epochs 1 -q -o model
  succeeds convoy shard map.parquet --like model -o new
  refuses 1 'inf.parquet, row 4: .*"-inf"' convoy shard inf.parquet --label y --numeric x -o out
}

@test "pandas' index in Parquet comes first, as it does in CSV" {
  with_arrow '
def indexed(file, index, **columns):
    pq.write_table(pa.table(columns, metadata={"pandas": json.dumps({"index_columns": [index]})}), file)
rest = dict(x=[0.5, 0.25, 0.75], y=[1, 0, 1])
indexed("shuffled.parquet", "__index_level_0__", **rest, __index_level_0__=[7, 2, 5])
indexed("named.parquet", "name", **rest, name=["p", "q", "r"])
indexed("range.parquet", dict(kind="range", name="name", start=10, stop=16, step=2), **rest)'
  shards shuffled.parquet --label y
  stores x,y 0.5,1 0.25,0 0.75,1
  shards named.parquet --id 1 --label 3
  stores name,x,y p,0.5,1 q,0.25,0 r,0.75,1
  shards range.parquet --id name --label y
  stores name,x,y 10,0.5,1 12,0.25,0 14,0.75,1
}

@test "a folder of Parquet parts is one table, with its partitions as columns" {
  with_arrow '
save("t/town=New%20York/part-0.snappy.parquet", v=pa.array([], pa.list_(pa.float64())), y=pa.array([], pa.int64()))
save("t/town=New%20York/part-1.snappy.parquet", v=[[0.5], [0.25]], y=[1, 0])
save("t/town=Oslo/000000_0", y=pa.array([0, None], pa.int8()), v=[[1.5], [2.5]])
save("t/town=__HIVE_DEFAULT_PARTITION__/part-0.parquet", v=[None], y=[1])
save("splits/train/a.parquet", x=[0.5]); save("splits/test/a.parquet", x=[0.5])
save("mixed/a.parquet", x=[0.5]); save("mixed/b.parquet", x=[0.5], z=[1])'
  touch t/_SUCCESS t/._SUCCESS.crc t/town=Oslo/.000000_0.crc t/README.md
  refuses 1 't/town=Oslo/000000_0, row 2: the label' convoy shard t --label y -o out
  shards t/ --label y --skip-bad
  says '3 columns of Parquet, in 4 files partitioned by town'
  stores v.0,town,y '0.5,New York,1' '0.25,New York,0' 1.5,Oslo,0 ,,1
  refuses 1 'splits has Parquet files in "test", which is not named KEY=VALUE' convoy shard splits -o out
  refuses 1 'mixed/a.parquet and mixed/b.parquet .* differ in the column "z"' convoy shard mixed -o out
  echo x >mixed/b.csv
  refuses 1 'mixed/b.csv is not a Parquet file' convoy shard mixed -o out
  mkdir t/_delta_log
  refuses 1 't/_delta_log shows' convoy shard t -o out
}

@test "one huge row group of Parquet is read in little memory, the same at any thread count" {
  with_arrow '
rows = 60_000
save("big.parquet", x=[i % 977 / 8 for i in range(rows)], y=[i % 3 for i in range(rows)],
     text=pa.DictionaryArray.from_arrays([0] * rows, ["w" * 10_000]))
pq.write_table(pq.read_table("big.parquet"), "big.parquet", use_dictionary=False, store_schema=False, compression="zstd")'
  "$CONVOY_PYTHON" -c '
import resource, subprocess
subprocess.run("convoy shard big.parquet --label y --categorical text --threads 1 -o one".split(), check=True)
assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 300_000, "the text alone is 600 MB"'
  describes one '.samples == 60000'
  convoy shard big.parquet --label y --categorical text --threads 3 -o three
  diff -r one three
}

@test "a Parquet file that is cut short, damaged or absurd is refused" {
  with_arrow '
pq.write_table(pa.table(dict(x=[i / 7 for i in range(999)])), "t.parquet", write_page_checksum=True, compression="none")
save("wide.parquet", v=[[0] * 250_001])'
  head -c 500 t.parquet >cut.parquet
  refuses 1 'cut.parquet is cut short, damaged or encrypted' convoy shard cut.parquet -o out
  refuses 2 '--delimiter does not apply to t.parquet' convoy shard t.parquet --delimiter , -o out
  damage t.parquet 500
  refuses 1 't.parquet is .*damaged.*checksum' convoy shard t.parquet -o out
  refuses 1 'wide.parquet: "v" takes the table past 250,000 columns' convoy shard wide.parquet -o out
}

@test "Arrow is loaded for Parquet alone" {
  with_arrow 'save("t.parquet", x=[0.5, 0.25], y=[1, 0])'
  table t.csv x,y 0.5,1 0.25,0
  LD_DEBUG=files succeeds convoy shard t.csv --label y -o from-csv
  [[ $stderr == *libc.so* && $stderr != *libarrow* ]]
  LD_DEBUG=files succeeds convoy shard t.parquet --label y -o from-parquet
  [[ $stderr == *libarrow* ]]
}
