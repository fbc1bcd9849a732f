#!/usr/bin/env bats
# train and eval under a real mpirun.

load ../helpers/fixtures

@test "1, 2, 3 and 5 ranks agree within 1e-5 after 20 SGD steps with dropout" {
  # 53 samples in batches of 17 end each epoch on a batch of 2, which leaves ranks idle.
  train=(convoy train --data images --model every-layer.txtpb --optimizer sgd --lr 0.1 --steps 20 --batch-size 17)
  "${train[@]}" -o 1
  for ranks in 2 3 5; do
    succeeds mpi "$ranks" "${train[@]}" -o "$ranks" --json
    holds ".ranks == $ranks and .steps == 20 and .samples == 265 and .bytes_sent > 0"
    says 'epoch 5/5'
  done
  check close {1,2,3,5}/model.safetensors
}

@test "a gradient of several buckets is summed rightly" {
  train=(convoy train --data rows --model "mlp:1100,1000:tanh" --optimizer sgd --steps 3 --batch-size 13 --keep 0)
  "${train[@]}" -o 1
  succeeds mpi 2 "${train[@]}" -o 2
  check close {1,2}/model.safetensors
}

@test "3 ranks on one shard of 101 rows use each row once in an epoch" {
  succeeds mpi 3 convoy train --data numbers --model linear --init plain-numbers.safetensors --normalize none \
    --no-shuffle --epochs 1 --batch-size 20 --optimizer sgd --schedule constant -o stored
  check updates stored/model.safetensors sgd 0.01 0.9 0

  # At a rate of 0, an epoch's loss is the data set's only if no row is left out or repeated.
  succeeds mpi 3 convoy train --data rows --val rows --model linear --lr 0 --epochs 2 --batch-size 20 -o shuffled
  logged shuffled 'length == 2 and all(.loss - .val.loss | fabs < 1e-5)'
}

@test "4 ranks log the rates of one, and their last validation is eval's score" {
  succeeds mpi 4 convoy train --config run/config.toml -o out --json
  check scores "$(jq .val <<<"$output")" out/model.safetensors x-val.npy classes-val.npy
  holds ".val.confusion == $(convoy eval out/model.safetensors --data val --json | jq -c .confusion)"
  logged out "map(.lr) == $(jq -cs 'map(.lr)' run/metrics.jsonl)"
}

@test "150 samples on 4 ranks count 150 and give the confusion matrix of one" {
  succeeds mpi 4 convoy eval run --data val --json
  says 'best model'
  holds ".samples == 150 and .confusion == $(convoy eval run --data val --json | jq -c .confusion)"
}

@test "only rank 0 needs the config file, the weights and the run folder" {
  mkdir other-host
  cp -r rows other-host
  echo 'steps = 2' >options.toml
  train=(convoy train --data rows --model linear --init run/model.safetensors --config options.toml -o out --json)
  succeeds mpi 1 "${train[@]}" : -np 1 -wdir "$PWD/other-host" "${train[@]}"
  holds '.ranks == 2 and .steps == 2'
  lists other-host rows
}

@test "a rank whose copy of the data is absent, other or damaged is named" {
  mkdir other-host
  train=(convoy train --data rows --model linear -o out)
  both=(mpi 1 "${train[@]}" : -np 1 -wdir "$PWD/other-host" "${train[@]}")
  refuses 1 'rank 1 on .*cannot open rows' "${both[@]}"
  cp -r val other-host/rows
  refuses 1 'copies of rows differ.*rank 1 on .* has 150 samples' "${both[@]}"
  cp "rows/$SHARD" other-host/rows
  damage "other-host/rows/$SHARD" 500
  refuses 1 'rank 1 on .*is damaged' "${both[@]}"
}

@test "bad input is reported once, not once for each rank" {
  train=(mpi 3 convoy train --model linear -o out)
  refuses 2 'unknown option --epoch' "${train[@]}" --data rows --epoch 1
  refuses 1 'cannot open absent' "${train[@]}" --data absent
  refuses 1 'does not fit' "${train[@]}" --data rows --model cnn
  refuses 1 'already holds a run' "${train[@]}" --data rows -o run
  head -c -100 "rows/$SHARD" >cut.shard
  refuses 1 'cut short' "${train[@]}" --data cut.shard
  damage "rows/$SHARD" 500
  refuses 1 'is damaged' "${train[@]}" --data rows
  refuses 1 'is damaged' mpi 3 convoy eval run --data rows
  refuses 1 'but the model takes' mpi 3 convoy eval run --data images
}

@test "a loss that is not finite on one rank stops all, and names the step" {
  # Row 60 is the last of the third batch, so only the last rank sees it.
  convoy shard x.npy --regress-file y-huge.npy --no-shuffle -o huge
  refuses 1 'the loss is not finite at step 3 ' \
    mpi 3 convoy train --data huge --model linear --normalize none --no-shuffle --batch-size 20 -o out
}

@test "a launcher from another MPI is refused" {
  refuses 1 'started 2 ranks \(PMI_SIZE\), but MPI sees 1' \
    timeout 60 env PMI_SIZE=2 PMI_RANK=0 convoy train --data rows --model linear -o out
}

@test "a batch script's own shell is not taken for a launcher" {
  succeeds env SLURM_NTASKS=4 SLURM_PROCID=0 convoy train --data rows --model linear --steps 1 -o out --json
  holds '.ranks == 1'
}

@test "ranks with different options are named, and write nothing" {
  train=(convoy train --data rows --model linear -o out)
  refuses 1 "values of --lr differ: rank 0 .* has 0.001, rank 1 .* has 0.1" mpi 1 "${train[@]}" : -np 1 "${train[@]}" --lr 0.1
  refuses 1 'values of --epochs or --steps differ' mpi 1 "${train[@]}" : -np 1 "${train[@]}" --steps 3
  refuses 1 'values of --val differ' mpi 1 "${train[@]}" : -np 1 "${train[@]}" --val val
}

@test "on large data each rank decodes about its own share, in a part and after a resume too" {
  train=(convoy train --data "$REPO/tests/golden/v2/large.shard" --model linear --batch-size 100 --epochs 1 --threads 1 --json)
  succeeds mpi 4 "${train[@]}" -o whole
  holds '.bytes_used > 18e6 and .bytes_used < 19e6 and .bytes_decoded >= .bytes_used and .bytes_decoded < 1.2 * .bytes_used'
  one_step "${train[@]}" --part 2/2 -o part
  succeeds mpi 3 "${train[@]}" --part 2/2 --resume -o part
  holds '.bytes_decoded < 1.2 * .bytes_used'
  succeeds mpi 4 "${train[@]}" --sample-order 1 -o old
  holds '.bytes_decoded > 3.5 * .bytes_used'
}
