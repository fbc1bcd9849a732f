#!/usr/bin/env bats
# convoy merge-weights

load ../helpers/fixtures

# write_weights FILE PYTHON: the Python is a dict of arrays.
write_weights() {
  PYTHONPATH=$REPO/tests/cli/helpers "$CONVOY_PYTHON" -c "from tensors import *; write_tensors(Path('$1'), $2)"
}

@test "--last averages a run's last epochs into a model that eval takes" {
  succeeds convoy merge-weights run --last 2 -o merged.safetensors --json
  says_nothing
  holds '. == {inputs: ["run/epoch-0002.safetensors", "run/epoch-0003.safetensors"], output: "merged.safetensors",
    shares: [0.5, 0.5], tensors: 2, recomputed_bn: false}'
  check mean merged.safetensors run/epoch-000{2,3}.safetensors
  describes merged.safetensors '.kind == "model" and .provenance.merged == 2 and .provenance.step == 18'
  succeeds convoy eval merged.safetensors --data val
}

@test "floats keep their type, f16 neither overflows nor vanishes, and integers are the last input's" {
  succeeds convoy merge-weights mixed-{1,2,3}.safetensors -o merged.safetensors
  check mean merged.safetensors mixed-{1,2,3}.safetensors
}

@test "--ratios and --ema weigh the inputs, and the shares are said" {
  succeeds convoy merge-weights mixed-{1,2,3}.safetensors --ratios 2,1,1 -o ratios.safetensors
  [[ $output == *'mixed-1.safetensors (50%)'*'mixed-3.safetensors (25%)'* ]]
  check mean ratios.safetensors mixed-{1,1,2,3}.safetensors
  succeeds convoy merge-weights mixed-{1,2,3}.safetensors --ema 0.5 -o ema.safetensors --json
  holds '.shares == [0.25, 0.25, 0.5]'
  convoy merge-weights mixed-{1,2,3}.safetensors --ratios 1,1,2 -o - | cmp - ema.safetensors
  succeeds convoy merge-weights run --last 3 --ema 0.999 -o /dev/null
  says 'warning: .*oldest input makes up 99.8%'
}

@test "ratios and decays that make no mean are refused" {
  merge=(convoy merge-weights run --last 2 -o merged)
  refuses 2 '3 numbers for 2 inputs' "${merge[@]}" --ratios 1,2,3
  refuses 2 'not a list of numbers' "${merge[@]}" --ratios 1,nan
  refuses 2 'negative' "${merge[@]}" --ratios 2,-1
  refuses 2 'all 0' "${merge[@]}" --ratios 0,0
  refuses 2 'below 1' "${merge[@]}" --ema 1
  refuses 2 'each say how much' "${merge[@]}" --ema 0.5 --greedy val
  refuses 2 'cannot go together' "${merge[@]}" --best 2
  refuses 2 '--monitor goes with --greedy' "${merge[@]}" --monitor auc
}

@test "--best takes the epochs with the best monitored score" {
  convoy train --data rows --val val --model linear --lr 2 --schedule constant --epochs 5 --monitor auc -o noisy
  best=$(jq -sc 'sort_by(-.val.auc)[:2] | map("noisy/epoch-000\(.epoch).safetensors") | sort' noisy/metrics.jsonl)
  succeeds convoy merge-weights noisy --best 2 -o merged.safetensors --json
  says 'the best of the 5 .*\(auc '
  holds ".inputs == $best"
  convoy train --data rows --model linear --epochs 2 -o blind
  refuses 1 'no checkpoint in blind has a validation score' convoy merge-weights blind --best 1 -o other
}

@test "--greedy leaves out what does not help, and its scores are those of eval" {
  convoy train --data rows --model linear --lr 1000 --steps 1 -o ruined
  succeeds convoy merge-weights run/epoch-*.safetensors ruined/model.safetensors --greedy val -o soup.safetensors --json
  holds '.greedy | .monitor == "loss" and (.trials | map(.alone) | . == sort) and .score <= .trials[0].alone'
  holds '.greedy.trials[-1] | .input == "ruined/model.safetensors" and .kept == false'
  holds '.inputs == (.greedy.trials | map(select(.kept).input) | sort)'
  results=$output
  mapfile -t kept < <(jq -r '.inputs[]' <<<"$results")
  check mean soup.safetensors "${kept[@]}"
  succeeds convoy eval soup.safetensors --data val --json
  holds ".loss == ($results).greedy.score"
  succeeds convoy eval ruined --data val --json
  holds ".loss == ($results).greedy.trials[-1].alone"
  succeeds convoy merge-weights run --last 3 --greedy val --monitor accuracy -o /dev/null
  [[ $output == *'accuracy alone'*yes* ]]
}

@test "--greedy needs a network, labels and a score that they have" {
  refuses 1 'hold only weights' convoy merge-weights mixed-{1,2}.safetensors --greedy val -o soup
  refuses 1 'has no labels' convoy merge-weights run --last 2 --greedy unlabelled -o soup
  refuses 2 '--monitor r2 does not fit' convoy merge-weights run --last 2 --greedy val --monitor r2 -o soup
}

@test "running statistics are averaged, and --recompute-bn measures them anew and changes nothing else" {
  echo 'layer { name: "bn" batch_norm {} } layer { name: "fc" dense {} }' >norm.txtpb
  convoy train --data rows --model norm.txtpb --normalize none --epochs 2 -o norm
  succeeds convoy merge-weights norm --last 2 -o averaged
  says 'were averaged.*--recompute-bn'
  check mean averaged norm/epoch-*
  "$CONVOY_PYTHON" -c 'import numpy as np; np.save("group.npy", np.load("x.npy")[:32])'
  convoy shard group.npy -o group
  succeeds convoy merge-weights norm --last 2 --recompute-bn group -o measured --json
  says_nothing
  holds .recomputed_bn
  PYTHONPATH=$REPO/tests/cli/helpers "$CONVOY_PYTHON" -c '
from tensors import *
averaged, measured, x = read_tensors(Path("averaged")), read_tensors(Path("measured")), np.load("group.npy")
np.testing.assert_allclose(measured.pop("bn.running_mean"), x.mean(0), atol=1e-5)
np.testing.assert_allclose(measured.pop("bn.running_var"), x.var(0, ddof=1), rtol=1e-5)
assert measured.pop("bn.num_batches_tracked") == 1 and len(measured) == 4
np.testing.assert_equal(measured, {name: averaged[name] for name in measured})'

  succeeds convoy merge-weights norm --last 2 --recompute-bn rows --greedy val --dtype bf16 -o soup --json
  results=$output
  succeeds convoy eval soup --data val --json
  holds ".loss == ($results).greedy.score"
}

@test "--recompute-bn needs a network, and says so if that has no batch norm" {
  refuses 1 '--recompute-bn runs the network' convoy merge-weights mixed-1.safetensors --recompute-bn rows -o merged
  succeeds convoy merge-weights run --last 2 --recompute-bn rows -o merged
  says 'warning: the network has no batch norm'
}

@test "--dtype converts floats alone, and is needed for inputs of several types" {
  succeeds convoy merge-weights mixed-3.safetensors --dtype bf16 -o small.safetensors
  describes small.safetensors '.tensors | map(.dtype) == ["int64", "bfloat16", "bfloat16", "bfloat16"]'
  refuses 1 'is bfloat16 in small.* but float' convoy merge-weights mixed-1.safetensors small.safetensors -o merged
  says 'hint: .*--dtype'
  succeeds convoy merge-weights mixed-1.safetensors small.safetensors --dtype f32 -o merged
  succeeds convoy merge-weights run --last 2 --dtype f16 -o half.safetensors
  succeeds convoy eval half.safetensors --data val
}

@test "a value that is too large for --dtype is an error, and nothing reaches a pipe" {
  write_weights large '{"w": np.array([1, 7e4], "f4")}'
  refuses 1 '"w" would hold 70000, which is too large for float16' convoy merge-weights large --dtype f16 -o -
}

@test "a module. prefix is matched, with a notice" {
  write_weights wrapped '{f"module.{k}": v for k, v in read_tensors(Path("mixed-2.safetensors")).items()}'
  succeeds convoy merge-weights mixed-1.safetensors wrapped -o merged.safetensors
  says 'matched 4 tensors of wrapped without .*"module.counter" as "counter"'
  check mean merged.safetensors mixed-{1,2}.safetensors
}

@test "integer tensors that differ draw a warning, and empty ones pass" {
  for i in 1 2; do write_weights "$i" "{'codes': np.arange(3) * $i, 'same': np.arange(3), 'none': np.ones((0, 2))}"; done
  succeeds convoy merge-weights 1 2 -o merged.safetensors
  says 'warning: integers are not averaged.* those of 2: "codes"$'
  check mean merged.safetensors 1 2
}

@test "memory does not grow with a tensor, even on the way to a pipe" {
  header='{"w":{"dtype":"F32","shape":[50000000],"data_offsets":[0,200000000]}}'
  printf '%b\0\0\0\0\0\0\0%s' "\\0$(printf %o ${#header})" "$header" >large
  truncate -s +200000000 large
  "$CONVOY_PYTHON" -c '
import resource, subprocess
size = subprocess.check_output("convoy merge-weights large large --threads 2 -o - | wc -c", shell=True)
assert int(size) > 200e6 and resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 100_000'
}

@test "merge-weights needs no MPI library" {
  succeeds ldd "$CONVOY_BIN/merge-weights"
  [[ $output != *libmpi* ]]
}

@test "merge-weights replaces a file only with --force, and only if it succeeds" {
  cp mixed-1.safetensors merged.safetensors
  refuses 1 'already exists' convoy merge-weights run --last 2 -o merged.safetensors
  damage run/epoch-0001.safetensors -8
  refuses 1 'epoch-0001.safetensors is damaged' convoy merge-weights run --last 3 --force -o merged.safetensors
  succeeds convoy merge-weights run --last 2 --force -o merged.safetensors
  check mean merged.safetensors run/epoch-000{2,3}.safetensors
}

@test "merge-weights refuses other shapes, and drops no tensor in silence" {
  refuses 1 '"0.weight" is \[2, 6\] in plain-numbers.* but \[7, 6\] in plain-classes' \
    convoy merge-weights plain-{classes,numbers}.safetensors -o merged.safetensors
  convoy train --data rows --model mlp:7 --steps 1 -o deeper
  refuses 1 '"2.weight" is in deeper.* but not in run' convoy merge-weights {run,deeper}/model.safetensors -o merged
  refuses 1 '"2.weight" is in deeper.* but not in run' convoy merge-weights {deeper,run}/model.safetensors -o merged
}

@test "merge-weights refuses another network, other classes or another scaling" {
  convoy shard x.npy --label-file classes-names.npy -o names
  convoy shard x.npy --label-file classes-numbers.npy -o digits
  train=(convoy train --data names --model mlp:4:relu --steps 1)
  "${train[@]}" -o base
  "${train[@]}" --model mlp:4:tanh -o networks
  "${train[@]}" --normalize none -o preprocessing
  convoy train --data digits --model mlp:4:relu --steps 1 -o classes
  for other in networks classes preprocessing; do
    refuses 1 "have different $other" convoy merge-weights {base,"$other"}/model.safetensors -o merged.safetensors
  done
}

@test "merge-weights refuses models that began from different weights, unless they are --unrelated" {
  convoy train --data rows --model linear --seed 1 --steps 1 -o other
  refuses 1 'began from different weights' convoy merge-weights {run,other}/model.safetensors -o merged.safetensors
  says 'hint: .*--unrelated'
  succeeds convoy merge-weights {run,other}/model.safetensors --unrelated -o merged.safetensors
  says_nothing
  check mean merged.safetensors {run,other}/model.safetensors
  refuses 1 'began from different weights' convoy merge-weights merged.safetensors other/model.safetensors -o again
  for seed in 1 2; do
    convoy train --data rows --model mlp:7,9 --init run --init-partial --seed $seed --steps 1 -o partial-$seed
  done
  refuses 1 'began from different weights' convoy merge-weights partial-?/model.safetensors -o again
}

@test "merge-weights refuses inputs that are not there" {
  refuses 1 '--last 4 is more than the 3 epoch files' convoy merge-weights run --last 4 -o merged
  refuses 2 'run is a folder' convoy merge-weights run -o merged
  says 'hint: add --last'
  refuses 2 '--last takes a run folder' convoy merge-weights run/model.safetensors --last 1 -o merged
  refuses 1 'cannot open absent' convoy merge-weights run/model.safetensors absent -o merged
}

@test "a pickled PyTorch checkpoint gets the Python that converts it" {
  printf 'PK\003\004 and the rest of a zip file' >model.pt
  refuses 1 'pickled PyTorch checkpoint' convoy merge-weights model.pt -o merged.safetensors
  says 'hint: .*torch.load\("model.pt".*save_file.*"model.safetensors"'
}
