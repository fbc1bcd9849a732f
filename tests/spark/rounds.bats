#!/usr/bin/env bats
# scripts/spark/train_rounds.py, in Spark's local mode.
# shellcheck disable=SC2154,SC2016  # `run` sets status and output; the rigged convoy expands what is in single quotes

load ../cli/helpers/fixtures
load ../cli/helpers/batch

RECIPE=("${TINY_RUN[@]}" --epochs 6 --threads 1)

# on_spark ATTEMPTS ARGUMENT...
on_spark() {
  SPARK_LOCAL_IP=127.0.0.1 timeout 200 spark-submit --master "local[2,$1]" --conf spark.ui.enabled=false \
    "$REPO/scripts/spark/train_rounds.py" --parts 3 --rounds 3 -o out "${@:2}"
}

# rig_convoy COMMANDS: ./convoy runs them for each part, with "PART ROUND" in $task.
rig_convoy() {
  command -v spark-submit || skip "scripts/test-spark installs Spark"
  printf '#!/bin/bash\n[[ $* != *--dry-run* && $* =~ --part\\ (.*)\\ --round\\ ([^ ]*) ]] || exec convoy "$@"\n' >convoy
  printf 'task="${BASH_REMATCH[1]} ${BASH_REMATCH[2]}"\necho "$task" >>%q/calls\n%s\nexec convoy "$@"\n' "$PWD" "$1" >>convoy
  chmod +x convoy
  convoy submit --scheduler local --parts 3 --rounds 3 -- train "${RECIPE[@]}" -o whole
}

@test "Spark gives the weights of submit --parts, and tries a failed part again alone" {
  rig_convoy '[[ $task == "2/3 2/3" ]] && mkdir failed && exit 1'
  succeeds on_spark 2 --convoy "$PWD/convoy" -- "${RECIPE[@]}"
  [[ $output == *out/model.safetensors ]]
  same_weights whole out
  [ "$(sort calls | uniq -d)" = "2/3 2/3" ]
  [ "$(wc -l <calls)" -eq 10 ]
  succeeds convoy eval out --data val
}

@test "after a failure, the same command goes on from the last average, and another is refused" {
  rig_convoy '[[ $task == "1/3 3/3" && ! -e mended ]] && echo "train: no luck" >&2 && exit 1'
  exits 1 on_spark 1 --convoy "$PWD/convoy" -- "${RECIPE[@]}"
  [[ $output$stderr == *"part 1 of round 3 ended with status 1: train: no luck"* ]]
  exits 1 on_spark 1 -- "${RECIPE[@]}" --seed 1
  [[ $output$stderr == *"out holds another run"* ]]
  touch mended
  : >calls
  succeeds on_spark 1 --convoy "$PWD/convoy" -- "${RECIPE[@]}"
  [ "$(sort calls | paste -sd,)" = "1/3 3/3,2/3 3/3,3/3 3/3" ]
  same_weights whole out
}

@test "a mistyped option ends it before Spark starts" {
  rig_convoy ''
  exits 2 on_spark 1 -- "${RECIPE[@]}" --epocs 3
  [[ $output$stderr == *"did you mean --epochs"* ]]
  [ ! -e out ]
}
