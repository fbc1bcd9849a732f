#!/usr/bin/env bats
# What default options learn from public tables in the folder CONVOY_TEST_DATA.

load ../helpers/fixtures

# learns KEY LEAST FILE TRAIN_OPTIONS SHARD_OPTION...: the mean score on a 20% hold-out, over five seeds.
learns() {
  [[ -n ${CONVOY_TEST_DATA:-} ]] || skip "CONVOY_TEST_DATA is not set"
  local options
  read -ra options <<<"$4"
  for seed in 0 1 2 3 4; do
    convoy shard "$CONVOY_TEST_DATA/$3" "${@:5}" --split train=0.8,test=0.2 --seed "$seed" --force -q -o data >/dev/null
    convoy train --data data/train --model mlp:64,64 "${options[@]}" --seed "$seed" --force -q -o learnt >/dev/null
    convoy eval learnt --data data/test --json -q >>scores.jsonl
  done
  local mean
  mean=$(jq --slurp "map(.$1) | add / 5" scores.jsonl)
  echo "# $3: $1 $mean" >&3
  jq -en "$mean >= $2"
}

@test "magic04 reaches an AUC of 0.91" {
  learns auc 0.91 physics/magic04.data "" --label 11
}

@test "california_housing reaches an r2 of 0.75" {
  learns r2 0.75 tabular/california_housing.csv "" --regress median_house_value
}

@test "titanic reaches an accuracy of 0.78" {
  learns accuracy 0.78 tabular/titanic.csv "" --label Survived
}

@test "penguins reaches an accuracy of 0.97" {
  learns accuracy 0.97 tabular/penguins.csv "" --label species
}

# With 50,000 steps it has 0.804.
@test "a linear model of auto_mpg reaches an r2 of 0.78 in the default length" {
  learns r2 0.78 tabular/auto_mpg.csv "--model linear" --regress mpg
}
