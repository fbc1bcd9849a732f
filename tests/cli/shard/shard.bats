#!/usr/bin/env bats
# convoy shard

load ../helpers/fixtures

# same_shards REFERENCE ARGUMENT...: sharding with these arguments gives the bytes of the folder REFERENCE.
same_shards() {
  succeeds convoy shard "${@:2}" --force -o same
  diff -r "$1" same
}

@test "shard says what it wrote" {
  succeeds convoy shard images.npy --label-file labels.npy --shards 2 -o out --json
  says_nothing
  lists out part-000{1,2}-of-0002.shard
  holds ". == {samples: 53, skipped: 0, shards: 2, shape: [1, 8, 8], dtype: \"uint8\",
               datasets: [{path: \"out\", samples: 53, shards: 2, bytes: $(cat out/* | wc -c)}]}"
}

@test "IDX, plain or gzipped and under any name, gives the same shards as .npy" {
  same_shards images images.idx --label-file labels.idx
  same_shards images images.idx.gz --label-file labels.idx.gz
  cp images.idx.gz misnamed.npy
  same_shards images misnamed.npy --label-file labels.npy
  same_shards rows x.idx --label-file classes.npy --no-shuffle
}

@test "every .npy type keeps its type and values" {
  for type in bool {uint,int}{8,16,32,64} float16 float32; do
    succeeds convoy shard "$type.npy" -o "$type"
    describes "$type" ".dtype == \"$type\" and .input_statistics.mean == [0.75]"
  done
}

@test "float64 becomes float32, and that is said" {
  same_shards rows x-float64.npy --label-file classes.npy --no-shuffle
  says 'x-float64.npy: float64 values become float32'
}

@test "channels first or last, Fortran order and big-endian give the same shards" {
  convoy shard nchw.npy -o plain
  describes plain '.samples == 2 and .shape == [3, 5, 6]'
  for variant in nhwc fortran big-endian; do same_shards plain "$variant.npy"; done
}

@test "--layout settles an array that could be read either way" {
  refuses 2 'channels could come first or last' convoy shard ambiguous.npy -o out
  succeeds convoy shard ambiguous.npy --layout nchw -o first --json
  holds '.shape == [3, 5, 4]'
  succeeds convoy shard ambiguous.npy --layout nhwc -o last --json
  holds '.shape == [4, 3, 5]'
  same_shards images images.npy --label-file labels.npy --layout nhw
  refuses 2 '--layout nchw has 4 axes' convoy shard images.npy --layout nchw -o out
}

@test "a layout without n makes each file one sample" {
  convoy shard nchw.npy -o whole
  statistics=$(convoy inspect whole --json | jq -c .input_statistics)
  for layout in chw hwc; do
    convoy shard "$layout"-{1,2}.npy --layout "$layout" -o "$layout"
    describes "$layout" ".samples == 2 and .shape == [3, 5, 6] and .input_statistics == $statistics"
  done
  succeeds convoy shard hw.npy --layout hw -o hw --json
  holds '.samples == 1 and .shape == [1, 5, 6]'
}

@test "several inputs, typed or in an @FILE, take a label file each or one for all" {
  convoy shard x-{head,tail}.npy --label-file classes-head.npy --label-file classes-tail.npy -o each
  printf '%s\n' x-{head,tail}.npy >list
  same_shards each @list --label-file classes.npy
  succeeds convoy eval run --data each --json
  check scores "$output" run/best.safetensors x.npy classes.npy
}

@test "classes sort by value if they are numbers, and else by code point" {
  convoy shard x.npy --label-file classes-numbers.npy -o by-value
  describes by-value '.classes | keys_unsorted == ["-1", "9", "10"] and [.[]] == [33, 34, 34]'
  convoy shard x.npy --label-file classes-names.npy -o by-name
  describes by-name '.classes | keys_unsorted == ["Yak", "ant", "zèbre"] and [.[]] == [33, 34, 34]'
}

@test "one-hot labels are classes, and that is said" {
  same_shards rows x.npy --label-file classes-one-hot.npy --no-shuffle
  says 'one-hot'
}

@test "--regress-file takes one number or several" {
  describes numbers '.targets == ["1", "2"] and .classes == null'
  convoy shard x.npy --regress-file y-same.npy -o out
  describes out '.targets == ["target"] and .target_statistics.mean == [1]'
}

@test "a data set without labels is for prediction only, and that is said" {
  succeeds convoy shard x.npy -o out
  says 'prediction only'
  describes out '.classes == null and .targets == null'
}

@test "--split puts each sample in one split" {
  succeeds convoy shard x.npy --label-file classes.npy --split train=0.6,val=0.2,test=0.2 -o out --json
  holds '[.datasets[].path] == ["out/train", "out/val", "out/test"] and [.datasets[].samples] == [61, 20, 20]'
  succeeds convoy eval run --data out/{train,val,test} --json
  check scores "$output" run/best.safetensors x.npy classes.npy
}

@test "on class-sorted data, every split and shard has the mix of the whole" {
  convoy shard x.npy --label-file classes-sorted.npy --split train=0.6,val=0.4 --shards 2 -o out
  for file in out/{train,val}/part-000{1,2}-of-0002.shard; do
    describes "$file" '.classes.g / .samples - 66 / 101 | fabs < 0.03'
  done
}

@test "--seed picks the shuffle, and --no-shuffle keeps the order through the shards" {
  same_shards images images.npy --label-file labels.npy --seed 0
  convoy shard images.npy --label-file labels.npy --seed 1 -o other
  [ "$(convoy inspect other --json | jq .fingerprint)" != "$(convoy inspect images --json | jq .fingerprint)" ]

  convoy shard x.npy --label-file classes-sorted.npy --no-shuffle --shards 3 -o out
  describes out/part-0001-of-0003.shard '.classes == {g: 34, h: 0}'
  describes out/part-0003-of-0003.shard '.classes == {g: 0, h: 33}'
}

@test "shard replaces a data set only with --force, and deletes only its own files" {
  convoy shard x.npy --split train=0.5,val=0.25,test=0.25 --shards 2 -o out
  touch out/notes.txt out/train/notes.txt
  convoy shard images.npy -o out/other
  refuses 1 'already holds a data set' convoy shard x.npy --split train=0.5,val=0.5 -o out
  refuses 1 'not a finite number' convoy shard x-nan.npy --split train=0.5,val=0.5 --force -o out

  succeeds convoy shard x.npy --split train=0.5,val=0.5 --force -o out
  lists out train val other notes.txt
  lists out/train "$SHARD" notes.txt
  lists out/other "$SHARD"
}

@test "shard leaves no split of another command beside the new ones" {
  convoy shard x.npy --split learn=0.5,test=0.5 -o out
  refuses 1 'out/learn is a split from another command' convoy shard x.npy --split train=0.5,val=0.5 --force -o out
  refuses 1 'out/learn and out/test are splits of one data set' convoy shard x.npy --force -o out/learn
  succeeds convoy shard x.npy --split learn=0.5,val=0.5 --force -o out
  lists out learn val
}

@test "shard --force does not write through a link to another data set's shard" {
  mkdir out
  ln -s "../rows/$SHARD" out
  refuses 1 'is a link to a shard' convoy shard x-val.npy --force -o out
}

@test "a kill or a failure while --force replaces splits never mixes old with new, and loses neither" {
  need_strace
  convoy shard x.npy --split train=0.5,val=0.25,test=0.25 -o old
  again=(convoy shard x.npy --split 'train=0.5,val=0.25,extra=0.25' --seed 1 --force)
  "${again[@]}" -o new
  for fault in rename:signal=KILL unlink:signal=KILL rename:error=EIO; do
    for ((number = 1; ; ++number)); do
      rm -rf out && cp -r old out
      run strace -o calls -e "trace=/^${fault%:*}" -e "inject=/^$fault:when=$number" "${again[@]}" -o out
      grep -qE 'INJECTED|SIGKILL' calls || break
      ages=$(for file in out/*/*.shard; do
        if [[ -e $file ]]; then cmp -s "$file" "old/${file#out/}" && echo old || echo new; fi
      done | sort -u)
      [[ $ages != *new*old* ]]
      if [[ -e out/.convoy-replacing && ! -e out/train/$SHARD ]]; then
        fails 1 'has not finished replacing out/train' convoy inspect out/train
      fi
      # The next command recovers the folder, even if that command fails.
      exits 1 convoy shard x-nan.npy --split train=0.5,val=0.25,extra=0.25 --force -o out
      find out -type d -empty -delete
      diff -r old out || diff -r new out
    done
    ((number > 3))
    diff -r new out
  done
}

@test "shard refuses a missing, empty or foreign file" {
  refuses 1 'cannot open absent.npy' convoy shard absent.npy -o new/out
  refuses 1 'cannot open absent.npy' convoy shard x.npy --label-file absent.npy -o out
  touch empty.npy
  refuses 1 'empty.npy is empty' convoy shard empty.npy -o out
  refuses 1 'neither an IDX nor a .npy file' convoy shard every-layer.txtpb --format npy -o out
  refuses 1 'is of no format that convoy reads' convoy shard "$CONVOY_BIN/convoy" -o out
}

@test "shard refuses a cut or corrupt file" {
  for file in images.{npy,idx,idx.gz} fortran.npy; do
    head -c -20 "$file" >"cut-$file"
    refuses 1 "cut-$file is cut short" convoy shard "cut-$file" -o out
  done
  head -c 20 images.npy >cut.npy
  refuses 1 'cut.npy is cut short inside its .npy header' convoy shard cut.npy -o out
  damage images.idx.gz 1000
  refuses 1 'images.idx.gz is damaged' convoy shard images.idx.gz -o out
}

@test "shard refuses a label count that differs from the sample count" {
  refuses 1 'labels.npy has 53 labels, but x.npy has 101 samples' convoy shard x.npy --label-file labels.npy -o out
  refuses 1 'y.npy has 101 target rows, but images.npy has 53' convoy shard images.npy --regress-file y.npy -o out
}

@test "shard refuses values that cannot be trained on" {
  refuses 1 'x-nan.npy, sample 42, value 1: nan' convoy shard x-nan.npy -o out
  refuses 1 'x-complex.npy: .*not a real number' convoy shard x-complex.npy -o out
  refuses 1 'y.npy, label 1' convoy shard x.npy --label-file y.npy -o out
  says 'use --regress-file'
  refuses 1 'images.npy has samples of uint8 .* but x.npy has float32' convoy shard x.npy images.npy -o out
}

@test "shard refuses options that make no sense" {
  refuses 2 'add up to 0.9' convoy shard x.npy --split train=0.8,val=0.1 -o out
  refuses 2 'named twice' convoy shard x.npy --split a=0.5,a=0.5 -o out
  refuses 2 "cannot be the name of a split's folder" convoy shard x.npy --split ../a=1 -o out
  refuses 1 '"val" would get none' convoy shard x.npy --split train=0.999,val=0.001 -o out
  refuses 2 'cannot go together' convoy shard x.npy --label-file classes.npy --regress-file y.npy -o out
  refuses 2 '--shards .* too large' convoy shard x.npy --shards 1025 -o out
}

@test "a shard job that is terminated leaves nothing" {
  mkfifo slow.npy
  start_job out/.convoy-lock convoy shard slow.npy -o out
  # Opening the pipe returns once shard has opened it too, which it does after taking the lock.
  exec 7>slow.npy
  fails 1 'another job is writing to out' convoy shard x.npy --force -o out
  stop_job TERM
  exec 7>&-
  [ ! -e out ]
}

@test "--force does not replace one split of several through a link to it" {
  convoy shard x.npy --split train=0.8,val=0.2 -o splits
  mkdir project
  ln -s ../splits/train project/train
  refuses 1 'splits of one data set' convoy shard x.npy --force -o project/train
}
