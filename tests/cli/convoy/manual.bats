#!/usr/bin/env bats
# The manual agrees with the tools, and its examples run. A page's shell blocks run in order, in one folder.

load ../helpers/fixtures
load ../helpers/batch

setup_file() {
  mkdir "$BATS_FILE_TMPDIR/files"
  cd "$BATS_FILE_TMPDIR/files" || return
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/manual_files.py"
}

manual() {
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/manual.py" "$@"
}

# The flags that have an entry: a line that starts with one, before a line that starts with a colon.
flags_in_pages() {
  grep -h -B1 '^: ' "$@" | grep -oE '(^|, )`--?[a-z][a-z0-9_-]*' | tr -d '`, ' | sort
}

with_files() {
  cp -r "$BATS_FILE_TMPDIR"/files/* .
  rm -r run
}

# with_data SHARD_ARGUMENT...: by default, of images.
with_data() {
  with_files
  (($# > 0)) || set -- images.npy --label-file labels.npy
  convoy shard "$@" --split train=0.6,val=0.2,test=0.2 -q -o data
}

# with_run MODEL [SHARD_ARGUMENT...]
with_run() {
  with_data "${@:2}"
  convoy train --data data/train --val data/val --model "$1" --epochs 4 -q -o run
}

# shellcheck disable=SC2120  # `exits` passes the arguments
with_sweep() {
  convoy sweep -o search --trials 2 --param lr=1e-4..1e-1:log "$@" -q -- \
    train --data data/train --val data/val --model linear --epochs 1
}

# follow PAGE [SHELL_TEXT]: runs the page's examples, after that text.
follow() {
  mock_pbs pbspro
  manual blocks "$1" sh | grep -v '^scripts/' >examples.sh
  REAL_MPIRUN=$(command -v mpirun) PATH=$REPO/tests/cli/helpers/manual_mocks:$PATH \
    timeout 200 bash -e -o pipefail -c "${2:-}"$'\nset -x; source examples.sh' 3>&-
}

@test "each tool's man page has an entry for each of its options, and no other" {
  for tool in "${TOOLS[@]}"; do
    echo "$tool: < is only in the tool, > only in the manual"
    [[ $(flags_of "$tool") == *--json* ]]
    diff <(flags_of "$tool") <(flags_in_pages "$REPO/man/convoy.1.md" "$REPO/man/convoy-$tool.1.md")
  done
}

@test "every option is used by some test" {
  for tool in "${TOOLS[@]}"; do
    for flag in $(flags_of "$tool"); do
      grep -qE -- "[ (]$flag([ =)]|$)" "$REPO"/tests/cli/*/*.bats || untested+=" $tool:$flag"
    done
  done
  echo "${untested:-}"
  [ -z "${untested:-}" ]
}

@test "the manual's links, paths and quoted code are current" {
  manual check
}

@test "every page that has shell examples is followed here" {
  cd "$REPO"
  # shellcheck disable=SC2016
  diff <(grep -l '^```sh' README.md man/*.md | sort) <(grep -oP '^  follow \K\S+' "$BATS_TEST_FILENAME" | sort)
}

@test "the README's examples run" {
  with_files
  ln -s "$REPO/examples" .
  follow README.md
}

@test "convoy(1)'s examples run, and its config file is read" {
  with_files
  follow man/convoy.1.md
  manual blocks man/convoy.1.md toml >manual.toml
  succeeds convoy train --config manual.toml --steps 1 -o out
}

@test "convoy-shard(1)'s examples run" {
  need_readers hdf5
  with_run linear penguins.csv --label species
  rm -r data
  follow man/convoy-shard.1.md
}

@test "convoy-train(1)'s examples run" {
  with_data
  follow man/convoy-train.1.md
}

@test "convoy-eval(1)'s examples run" {
  with_run cnn
  cp run/model.safetensors weights.safetensors
  # One model cannot take both the table and the images, so the table's example has its own.
  mkdir table
  (cd table && convoy shard ../penguins.csv --label species -o data && convoy train --data data --model linear -o run && cp ../new.csv .)
  follow man/convoy-eval.1.md 'convoy() { if [[ $* =~ new.csv|answers.csv ]]; then cd table; fi; command convoy "$@"; }'
  [ "$(wc -l <table/answers.csv)" -eq 6 ]
}

@test "convoy-merge-weights(1)'s examples run" {
  with_run resnet20
  with_sweep
  follow man/convoy-merge-weights.1.md
}

@test "convoy-allreduce-bench(1)'s examples run" {
  use_stand_in
  follow man/convoy-allreduce-bench.1.md
}

@test "convoy-inspect(1)'s examples run" {
  with_run linear penguins.csv --label species
  follow man/convoy-inspect.1.md 'set +o pipefail'
  succeeds convoy train --data data/train --model net.txtpb --dry-run
}

@test "convoy-export-onnx(1)'s examples run" {
  with_run linear
  follow man/convoy-export-onnx.1.md
}

@test "convoy-hugging-face(7)'s recipe and convoy-export-hf(1)'s example run" {
  rm -r run
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/hub_folders.py"
  follow man/convoy-hugging-face.7.md 'hf() { :; }'
  rm -r tuned
  follow man/convoy-export-hf.1.md
}

@test "convoy-submit(1)'s examples give job scripts" {
  with_run linear
  mv run trained
  follow man/convoy-submit.1.md 'tail() { mv trained run; }'
  grep -q allreduce-bench bench.sh
}

@test "convoy-sweep(1)'s examples run" {
  with_data
  follow man/convoy-sweep.1.md
}

@test "convoy-work(1)'s example finishes a sweep" {
  with_data
  exits 75 with_sweep --time-limit 0.001s
  # shellcheck disable=SC2016
  follow man/convoy-work.1.md 'ssh() { "${@:2}"; }'
  describes search .finished
}

@test "convoy-plot(1)'s examples run" {
  with_run linear
  with_sweep
  cp -r run run1
  cp -r run run2
  follow man/convoy-plot.1.md
}

@test "convoy-tables(7)'s walk-through runs" {
  with_files
  follow man/convoy-tables.7.md
  [ "$(wc -l <answers.csv)" -eq 6 ]
}

@test "convoy-images(7)'s examples run" {
  with_files
  follow man/convoy-images.7.md
}

@test "convoy-fine-tuning(7)'s recipe runs" {
  with_files
  convoy shard photos --resize 32 -o first
  convoy train --data first --model resnet18 --lr 0 --steps 1 --keep 0 -o pretrained
  # shellcheck disable=SC2016
  follow man/convoy-fine-tuning.7.md 'curl() { cp pretrained/model.safetensors "$3"; }'
  [ "$(wc -l <answers.csv)" -gt 1 ]
}

@test "convoy-arrays(7)'s examples run" {
  need_readers hdf5
  [ -d /usr/share/datasets/fashion-mnist ] || skip "Debian's dataset-fashion-mnist is not installed"
  with_files
  mv grouped/* .
  follow man/convoy-arrays.7.md
}

@test "convoy-masks(7)'s recipe runs" {
  with_files
  follow man/convoy-masks.7.md
  [ "$(find new-outlines -name '*.png' | wc -l)" -eq 4 ]
}

@test "convoy-text(7)'s examples run" {
  with_files
  follow man/convoy-text.7.md
  [ "$(cat answers.csv scores.csv | wc -l)" -eq 6 ]
}

@test "convoy-volumes(7)'s examples run" {
  need_readers tiff
  with_files
  follow man/convoy-volumes.7.md
  [ "$(find predicted -name '*.npy' | wc -l)" -eq 1 ]
}

@test "convoy-weights(7)'s recipe runs" {
  with_files
  follow man/convoy-weights.7.md
  describes data/train '.columns == ["mass"]'
}

@test "convoy-labels(7)'s recipe runs" {
  with_files
  follow man/convoy-labels.7.md
  grep -q p_binding answers.csv
}

@test "convoy-inputs(7)'s examples run" {
  with_files
  follow man/convoy-inputs.7.md
}

@test "convoy-autoencoders(7)'s examples run" {
  with_files
  follow man/convoy-autoencoders.7.md
  [ "$(wc -l <errors.csv)" -eq 5 ]
}

@test "convoy-sparse(7)'s examples run" {
  with_files
  rm -r rows
  follow man/convoy-sparse.7.md
}

@test "convoy-onnx(7)'s examples run" {
  with_data
  follow man/convoy-onnx.7.md
}

@test "convoy-pytorch(7)'s examples run" {
  with_run cnn
  mv run/model.safetensors weights.safetensors
  rm -r run data
  follow man/convoy-pytorch.7.md
}

@test "convoy-clusters(7)'s walk-through runs" {
  with_data
  follow man/convoy-clusters.7.md
}

@test "convoy-interconnect(7)'s examples run" {
  with_data
  follow man/convoy-interconnect.7.md
}

@test "convoy-queues(7)'s walk-through gives a job script" {
  with_run linear
  mv run trained
  follow man/convoy-queues.7.md 'tail() { mv trained run; }'
}

@test "convoy-parts(7)'s examples run" {
  with_data
  follow man/convoy-parts.7.md
}

@test "convoy-gpus(7)'s examples are planned" {
  use_stand_in
  with_data
  follow man/convoy-gpus.7.md
}

@test "convoy-performance(7)'s recipe runs" {
  with_data
  follow man/convoy-performance.7.md
}

@test "convoy-models(7)'s examples run" {
  with_files
  follow man/convoy-models.7.md
}

@test "convoy-models(7)'s network file trains, with tensors named after its layers" {
  manual blocks man/convoy-models.7.md txtpb >manual.txtpb
  succeeds convoy train --data images --model manual.txtpb --steps 1 -o out
  succeeds convoy inspect out/model.safetensors --json
  holds '[.tensors[].name | split(".")[0]] | unique == ["conv", "fc", "norm", "stem"]'
}
