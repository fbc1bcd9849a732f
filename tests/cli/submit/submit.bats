#!/usr/bin/env bats
# Job scripts, and chains of jobs behind a mock PBS. tests/schedulers has the real Grid Engine and Slurm.
# shellcheck disable=SC2154,SC2016  # `run` sets status and output; jobs expand what is in single quotes

load ../helpers/fixtures
load ../helpers/batch

teardown() {
  end_mock_jobs
}

# asks SCHEDULER OPTION... <<<DIRECTIVES
asks() {
  succeeds convoy submit --print --scheduler "$@" --nodes 3 --ranks-per-node 2 --cpus 4 --gpus 2 --memory 16gb \
    --walltime 25.5h --queue long --account lab-7 --directive='-m e' -- train "${TINY_RUN[@]}" -o out </dev/null
  diff - <(grep -E '^#(PBS|SBATCH|\$)' <<<"$output")
  bash -n <<<"$output"
  [[ $output == *'mpirun -np 6 --bind-to none '*'/train --threads 4 --data rows '* ]]
  [ ! -e out ]
}

@test "--print shows each scheduler's directives, and makes nothing" {
  asks pbspro <<'END'
#PBS -N convoy-train
#PBS -S /bin/bash
#PBS -j oe
#PBS -r y
#PBS -l walltime=25:30:00
#PBS -l select=3:ncpus=8:mpiprocs=2:ompthreads=4:ngpus=2:mem=16384mb
#PBS -l place=scatter
#PBS -q long
#PBS -A lab-7
#PBS -m e
END
  asks torque <<'END'
#PBS -N convoy-train
#PBS -S /bin/bash
#PBS -j oe
#PBS -r y
#PBS -l walltime=25:30:00
#PBS -l nodes=3:ppn=8:gpus=2
#PBS -l mem=49152mb
#PBS -q long
#PBS -A lab-7
#PBS -m e
END
  site sge qconf 'gpu gpu INT <= YES YES 0 0'
  PATH=$PWD/sge:$PATH asks sge --pe orte <<'END'
#$ -N convoy-train
#$ -S /bin/bash
#$ -j y
#$ -r y
#$ -l h_rt=25:30:00
#$ -pe orte 24
#$ -l gpu=0.25
#$ -l mem_free=2048M
#$ -q long
#$ -A lab-7
#$ -notify
#$ -m e
END
  asks slurm <<'END'
#SBATCH --job-name=convoy-train
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=4
#SBATCH --time=25:30:00
#SBATCH --requeue
#SBATCH --gres=gpu:2
#SBATCH --mem=16384M
#SBATCH --partition=long
#SBATCH --account=lab-7
#SBATCH -m e
END
}

# site NAME PROGRAM ANSWER: a folder with a program that says ANSWER.
site() {
  mkdir -p "$1"
  printf '#!/bin/sh\necho "%s"\n' "$3" >"$1/$2"
  chmod +x "$1/$2"
}

# detects FOLDERS SCHEDULER [VARIABLE=VALUE]
detects() {
  succeeds env -u SGE_ROOT -u SLURM_CONF PATH="$1" "${@:3}" "$CONVOY_BIN/submit" --print --json -- inspect rows
  holds ".scheduler == \"$2\" and (.script | startswith(\"#!/bin/bash\"))"
}

@test "--scheduler auto tells the four apart, and says when it cannot" {
  site pro qsub 'pbs_version = 2022.1.1'
  site torque qsub 'Version: 6.1.2'
  site sge qsub 'SGE 8.1.9'
  site slurm sbatch ''
  site imitation sbatch '' && site imitation qsub 'Unknown option: version'
  site both sbatch '' && site both qsub 'SGE 8.1.9'
  site strange qsub 'no'
  detects pro:slurm pbspro
  detects torque torque
  detects sge sge
  detects slurm:sge slurm
  detects imitation slurm
  detects both slurm SLURM_CONF=slurm.conf
  detects both sge SGE_ROOT=/sge
  unset SGE_ROOT SLURM_CONF
  refuses 1 'both slurm and sge' env PATH=both "$CONVOY_BIN/submit" -- inspect rows
  refuses 1 'cannot tell which scheduler' env PATH=strange "$CONVOY_BIN/submit" -- inspect rows
  refuses 1 'there is no scheduler here' env PATH=none "$CONVOY_BIN/submit" -- inspect rows
  refuses 1 'sbatch is not on PATH' env PATH=none "$CONVOY_BIN/submit" --scheduler slurm -- inspect rows
}

@test "a mistake is refused before anything is queued" {
  mock_pbs pbspro
  train=(-- train "${TINY_RUN[@]}" -o out)
  refuses 2 'nothing to submit' convoy submit --nodes 2
  refuses 2 '"trian" is not a tool' convoy submit -- trian
  says 'did you mean train'
  refuses 2 '"mpirun" is not a tool' convoy submit -- mpirun convoy train
  refuses 2 'train: unknown option --epoch' convoy submit "${train[@]}" --epoch 3
  says 'did you mean --epochs'
  refuses 2 'train: --lr "fast" is not a number' convoy submit --inputs-later "${train[@]}" --lr fast
  refuses 2 'eval: unknown option --dat' convoy submit -- eval run --dat val
  refuses 1 'train: .*absent' convoy submit "${train[@]}" --val absent
  says 'give submit --inputs-later'
  refuses 2 'needs -o RUN' convoy submit -- train "${TINY_RUN[@]}"
  refuses 2 '--force would' convoy submit "${train[@]}" --force
  refuses 2 'train: --freeze.*missing' convoy submit "${train[@]}" --freeze
  refuses 2 'no use for a second --' convoy submit "${train[@]}" --
  refuses 2 '--config "-" is a stream' convoy submit "${train[@]}" --config - <<<'lr = 0.5'
  refuses 2 '"/dev/stdin" is a stream' convoy submit "${train[@]}" --config=/dev/stdin <<<'lr = 0.5'
  refuses 2 '"/dev/fd/[0-9]*" is a stream' convoy submit -- shard <(cat x.npy) -o out
  refuses 2 'inspect is one process' convoy submit --nodes 2 -- inspect rows
  refuses 2 'mpirun takes an argument ":"' convoy submit --nodes 2 "${train[@]}" -o :
  refuses 2 '--walltime "24" is not a duration' convoy submit --walltime 24 "${train[@]}"
  refuses 2 '--walltime "1e9h" is too long' convoy submit --walltime 1e9h "${train[@]}"
  refuses 2 '--nodes "0" is too small' convoy submit --nodes 0 "${train[@]}"
  refuses 2 '--memory "16" is too small' convoy submit --memory 16 "${train[@]}"
  refuses 2 '--queue .* is not a name' convoy submit --queue 'batch -l mem=1' "${train[@]}"
  refuses 2 '--account .* is not a name' convoy submit --account $'lab\ntouch ran' "${train[@]}"
  refuses 2 '--directive .* is not one line' convoy submit --directive=$'-m e\ntouch ran' "${train[@]}"
  refuses 2 '--directive .* is not one line' convoy submit --directive="-m e \\" "${train[@]}"
  refuses 2 'does not start with an option' convoy submit --directive 'mem=1gb' "${train[@]}"
  refuses 2 '--setup .* is not a shell command' convoy submit --setup 'module load "mpi' "${train[@]}"
  refuses 2 '--pe is for Grid Engine' convoy submit --pe mpi "${train[@]}"
  refuses 2 '--queue-ahead needs --max-jobs' convoy submit --queue-ahead "${train[@]}"
  refuses 2 '--retries is for a run' convoy submit --retries 1 -- inspect rows
  refuses 2 '--print and --wait' convoy submit --print --wait "${train[@]}"
  refuses 1 'qsub refused the job: qsub: Unknown queue' convoy submit --queue none "${train[@]}"
  lists "$spool" bin
}

@test "Grid Engine is asked for a node's GPUs as its site counts them" {
  for case in YES:0.333333 JOB:1 HOST:1; do
    site sge qconf "gpu g INT <= YES ${case%:*} 0 0"
    PATH=$PWD/sge:$PATH succeeds convoy submit --print --scheduler sge --nodes 2 --cpus 3 --gpus 1 -- eval run --data val
    grep -xF "#\$ -l gpu=${case#*:}" <<<"$output"
  done
}

@test "each GPU gets a rank, unless the ranks are given" {
  print=(convoy submit --print --scheduler slurm --nodes 2 --gpus 4)
  succeeds "${print[@]}" -- train "${TINY_RUN[@]}" -o out
  [[ $output == *$'--ntasks-per-node=4\n'*'mpirun -np 8 '* ]]
  succeeds "${print[@]}" --ranks-per-node 1 -- train "${TINY_RUN[@]}" -o out
  [[ $output == *'mpirun -np 2 '* ]]
}

@test "a run is submitted again by its folder alone" {
  mock_pbs pbspro
  exits 75 convoy train "${TINY_RUN[@]}" --steps 3 --time-limit 0.001s -o out
  succeeds convoy submit --wait -- train --resume -o out
  describes out '.finished and .step == 3'
}

@test "Slurm's variables override no option and hide no job, and a job is followed on its cluster" {
  site slurm sbatch '$(env | grep ^SBATCH_ >"'"$PWD"'/seen")42;north'
  site slurm squeue '$([ -z "$SQUEUE_PARTITION" ] && echo "$*" | grep -q "42 --clusters=north" && printf "CLUSTER: north\nRUNNING")'
  PATH=$PWD/slurm:$PATH
  export SBATCH_TIMELIMIT=1 SBATCH_PARTITION=short SBATCH_QOS=low SBATCH_ACCOUNT=lab SQUEUE_PARTITION=short
  queue=(convoy submit --queue long --directive='-q high' --json -- train "${TINY_RUN[@]}" -o out)
  succeeds "${queue[@]}"
  holds '.job_id == "42" and .cluster == "north"'
  [ "$(<seen)" = SBATCH_ACCOUNT=lab ]
  fails 1 'job 42 is already queued' "${queue[@]}"
  says 'scancel --clusters=north 42'
}

@test "under Torque, an array is waited for until all its tasks have ended, whatever other jobs have" {
  mock_pbs torque
  succeeds convoy submit --wait -- inspect rows
  rig_tasks 'sleep 0.5'
  succeeds rigged/submit --parts 2 --rounds 1 --wait --json -- train "${TINY_RUN[@]}" --epochs 1 -o out
  holds '.jobs == ["2[].server"] and .finished'
  events_are out/jobs/1/task-2 '1 started 1 finished'
}

@test "train's options are judged for the nodes that will run it, and not for this host" {
  print=(--print --scheduler slurm)
  train=(-- train "${TINY_RUN[@]}" --val val)
  printf 'device = "cuda"\nprecision = "f16"\n' >gpu.toml
  for options in '--device cuda' '--precision f16' '--precision bf16' '--config gpu.toml'; do
    # shellcheck disable=SC2086  # an option and its value
    succeeds convoy submit "${print[@]}" --cpus 1 --gpus 1 "${train[@]}" -o out $options
    says_nothing
  done
  succeeds convoy submit "${print[@]}" --cpus 1 --gpus 1 --parts 2 "${train[@]}" -o out --config gpu.toml
  says_nothing
  succeeds convoy submit "${print[@]}" --cpus 1 "${train[@]}" -o out --precision bf16
  says_nothing
  refuses 2 'f16 cannot go with --sync average' convoy submit "${print[@]}" --gpus 1 "${train[@]}" -o out \
    --config gpu.toml --sync average
  refuses 2 'f16 needs a GPU, and the jobs ask for none' convoy submit "${print[@]}" "${train[@]}" -o out --precision f16
  refuses 2 "async does not run on the jobs' GPUs" convoy submit "${print[@]}" --gpus 1 "${train[@]}" -o out --sync async
  refuses 2 'hogwild is for one process' convoy submit "${print[@]}" --nodes 2 "${train[@]}" -o out --sync hogwild
  refuses 2 'and --memory asks for' convoy submit "${print[@]}" --memory 2M "${train[@]}" -o out --model mlp:999,999
}

@test "the tool's config file counts, and flags override it" {
  printf 'threads = 4\ntime_limit = "1m"\ncheckpoint-every = "5s"\n' >mine.toml
  print=(convoy submit --print --scheduler slurm --walltime 10m)
  train=(-- train "${TINY_RUN[@]}" -o out --config mine.toml)
  succeeds "${print[@]}" "${train[@]}"
  [[ $output == *$'--cpus-per-task=4\n'*$'time_limit=60\n'*'/train --threads 4 --data '* ]]
  succeeds "${print[@]}" --cpus 2 "${train[@]}" --time-limit 2m
  [[ $output == *$'--cpus-per-task=2\n'*$'time_limit=120\n'*'/train --threads 2 --data '* ]]
  # An earlier run's ten minutes are too long for this walltime.
  succeeds "${print[@]}" -- train --config run/config.toml -o out
  [[ $output == *' --checkpoint-every 150s '* ]]
  echo 'threads = 3' >eval.toml
  succeeds "${print[@]}" -- eval run --data val --config eval.toml
  [[ $output == *$'--cpus-per-task=3\n'*'/eval --threads 3 '* ]]
}

@test "any tool runs as a job, after --setup, in the folder of the submission" {
  mock_pbs torque
  succeeds convoy submit --setup 'cd /; greeting=hello' --setup 'echo "$greeting"' --wait --json -- inspect rows --json
  holds '.job_id == "1.server" and .jobs == [.job_id] and .status == 0 and (.folder | endswith("/convoy-jobs/1"))'
  says 'the script and the logs are in .*/convoy-jobs/1$'
  lists convoy-jobs/1 job.sh ids history 1.server.log
  diff convoy-jobs/1/1.server.log <(echo hello && convoy inspect rows --json)
  exits 1 grep mpirun convoy-jobs/1/job.sh

  succeeds convoy submit -- convoy inspect rows
  [ "$output" = 2.server ]
  eventually grep -q finished convoy-jobs/2/history
}

@test "--wait has the status of a job that fails, or whose setup does" {
  mock_pbs pbspro
  exits 2 convoy submit --wait -- eval run
  says 'job 1.server failed with status 2'
  says 'hint: see .*/convoy-jobs/1/1.server.log'
  exits 7 convoy submit --setup '(exit 7)' --wait -- train "${TINY_RUN[@]}" -o out
  events_are out/jobs/1 '1 preparing 1 failed'
}

@test "PBS Pro and Torque start every rank with its threads" {
  for flavour in pbspro torque; do
    mock_pbs "$flavour"
    succeeds convoy submit --ranks-per-node 2 --cpus 2 --wait -- train "${TINY_RUN[@]}" --steps 2 -o "$flavour"
    grep '2 ranks of 2 threads each' "$flavour/jobs/1/1.server.log"
  done
}

@test "a chain goes on until the run has finished, with the unbroken run's weights" {
  mock_pbs pbspro
  rig_train "exec $ONE_STEP"
  succeeds mpi 2 convoy train "${TINY_RUN[@]}" --steps 3 --threads 1 -o whole
  succeeds rigged/submit --ranks-per-node 2 --wait --json -- train "${TINY_RUN[@]}" --steps 3 -o out
  holds '.jobs == ["1.server", "2.server", "3.server"] and .status == 0'
  events_are out/jobs/1 '1 started 1 stopped 2 started 2 stopped 3 started 3 finished'
  same_weights whole out
}

@test "--max-jobs ends a chain with status 75, and the same command goes on" {
  mock_pbs torque
  rig_train "exec $ONE_STEP"
  exits 75 rigged/submit --max-jobs 2 --wait -- train "${TINY_RUN[@]}" --steps 3 -oout
  says 'has not finished in the 2 jobs'
  describes out '.step == 2'
  succeeds rigged/submit --max-jobs 2 --wait -- train "${TINY_RUN[@]}" --steps 3 --output=out
  events_are out/jobs/2 '1 started 1 finished'
}

@test "the time limit is what the setup has left of the walltime, or the user's if that is less" {
  mock_pbs pbspro
  rig_train 'echo "${*: -1}" >limit'
  succeeds rigged/submit --walltime 24h --setup 'SECONDS=1000' --wait -- train "${TINY_RUN[@]}" -o out
  (($(tr -d s <limit) <= 85100 && $(tr -d s <limit) > 85000))
  succeeds rigged/submit --walltime 24h --wait -- train "${TINY_RUN[@]}" --time-limit 10m -o out
  [ "$(<limit)" = 600s ]
}

@test "no job follows a failure, even one that made progress" {
  mock_pbs pbspro
  rig_train "$ONE_STEP; exit 1"
  exits 1 rigged/submit --wait -- train "${TINY_RUN[@]}" -o out
  events_are out/jobs/1 '1 started 1 failed'
  lists out/jobs/1 job.sh ids history 1.server.log
  [ -e "$spool/2.server/deleted" ]
}

@test "a job that is killed at its walltime has a successor, if it saved progress" {
  mock_pbs pbspro
  rig_train "if [[ -e out/resume.safetensors ]]; then exec $ONE_STEP; fi; $ONE_STEP; exec sleep 600"
  succeeds rigged/submit --walltime 6s --wait -- train "${TINY_RUN[@]}" --steps 2 -o out
  events_are out/jobs/1 '1 started 1 overran 2 started 2 finished'
}

@test "a chain that makes no progress ends" {
  mock_pbs pbspro
  rig_train 'exec sleep 600'
  exits 1 rigged/submit --walltime 5s --wait -- train "${TINY_RUN[@]}" -o out
  says 'saved no progress'
  events_are out/jobs/1 '1 started 1 overran 2 stuck'
}

@test "a run takes one chain at a time, and cancelling its job ends that" {
  mock_pbs pbspro
  endless=(-- train "${TINY_RUN[@]}" --steps 1000000000 -o out)
  succeeds convoy submit "${endless[@]}"
  eventually test -e out/resume.safetensors
  fails 1 'job 1.server is already queued for .*/out' convoy submit "${endless[@]}"
  qdel 1.server
  eventually test -e "$spool/1.server/ended"
  eventually test -e "$spool/2.server/ended"
  events_are out/jobs/1 '1 started 1 cancelled'
  lists "$spool" bin 1.server 2.server
}

@test "where compute nodes cannot submit, the log says so, and --wait or --queue-ahead carries the run" {
  mock_pbs torque
  touch "$spool/login-only"
  rig_train "exec $ONE_STEP"
  succeeds rigged/submit -- train "${TINY_RUN[@]}" --steps 2 -o alone
  eventually grep -qs 'could not queue a successor; submit again with --wait or --queue-ahead' alone/jobs/1/1.server.log

  succeeds rigged/submit --wait -- train "${TINY_RUN[@]}" --steps 2 -o waited
  events_are waited/jobs/1 '1 started 1 stopped 2 started 2 finished'

  succeeds rigged/submit --queue-ahead --max-jobs 4 --wait --json -- train "${TINY_RUN[@]}" --steps 2 -o ahead
  holds '.jobs | length == 4'
  [[ $stderr != *'from here'* ]]
  events_are ahead/jobs/1 '1 started 1 stopped 2 started 2 finished'
  grep 'nothing to do' ahead/jobs/1/7.server.log
}

@test "a printed script can be submitted by hand, and still makes a chain" {
  mock_pbs pbspro
  rig_train "exec $ONE_STEP"
  rigged/submit --print -- train "${TINY_RUN[@]}" --steps 2 -o out >mine.sh
  qsub mine.sh
  eventually grep -qs finished out/jobs/1/history
  events_are out/jobs/1 '1 started 1 stopped 2 started 2 finished'
}

@test "odd paths reach every job of a chain unchanged" {
  mock_pbs torque
  rig_train "exec $ONE_STEP"
  submit=$PWD/rigged/submit
  mkdir "$ODD_NAME"
  mv rows "$ODD_NAME/in $ODD_NAME"
  cd "$ODD_NAME"
  succeeds "$submit" --ranks-per-node 2 --wait -- train --data "in $ODD_NAME" --model linear --steps 2 -o "$ODD_NAME"
  events_are "$ODD_NAME/jobs/1" '1 started 1 stopped 2 started 2 finished'
  describes "$ODD_NAME" '.finished'
  [ -z "$(find "$BATS_TEST_TMPDIR" -name ran)" ]
}

@test "the example scripts for PBS take variables, arguments and arrays" {
  mock_pbs pbspro
  succeeds qsub -l select=1:ncpus=2:mpiprocs=1:ompthreads=2 -J 1-2 -v DATA=rows,MODEL=linear,RUN=pro,EPOCHS=1 \
    "$REPO/scripts/jobs/pbspro.sh"
  eventually test -e "$spool/1.server/ended"
  describes pro/seed-2/model.safetensors '.provenance | .seed == 2 and .epoch == 1'

  mock_pbs torque
  succeeds qsub -l nodes=1:ppn=2 -F 'rows linear single' -v EPOCHS=2 "$REPO/scripts/jobs/torque.sh"
  succeeds qsub -l nodes=1:ppn=1 -t 3-4 -v DATA=rows,MODEL=linear,RUN=torque "$REPO/scripts/jobs/torque.sh"
  eventually test -e "$spool/1.server/ended" -a -e "$spool/2[].server/ended"
  grep '1 rank of 2 threads' "$spool/1.server/output"
  describes single/model.safetensors '.provenance | .seed == 0 and .epoch == 2'
  lists torque seed-3 seed-4
}
