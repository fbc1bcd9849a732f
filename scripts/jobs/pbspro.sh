#!/bin/bash
#PBS -N convoy-train
#PBS -S /bin/bash
#PBS -j oe
#PBS -r y
#PBS -l select=2:ncpus=8:mpiprocs=1:ompthreads=8
#PBS -l place=scatter
#PBS -l walltime=01:00:00

# A training job for PBS Pro and OpenPBS, with one rank on each node. Its parameters are variables.
#
#   qsub -v DATA=data/train,MODEL=cnn,RUN=run,EPOCHS=30 pbspro.sh
#   qsub -J 1-4 -v DATA=data/train,MODEL=cnn,RUN=runs pbspro.sh
#
# Keep --time-limit a little under the walltime. Status 75 means that the run has more to do: submit the script again.
# `convoy submit` does that for you.
set -eu
data=${DATA:?name the data set} model=${MODEL:?name the model} run=${RUN:?name a folder for the run}
cd "$PBS_O_WORKDIR"
PATH=$PBS_O_PATH:$PATH

# module load openmpi

# On SIGTERM, mpirun would kill the ranks before they have saved. So it gets SIGUSR1 instead, which it passes on to
# them. Where env is too old to block a signal, mpirun is made to wait.
shield=(env --block-signal=TERM)
export OMPI_MCA_odls_base_sigkill_timeout=0 # or mpirun lingers after status 75
"${shield[@]}" true 2>/dev/null || shield=(env) OMPI_MCA_odls_base_sigkill_timeout=15

# Each task of an array trains with its own seed, into its own folder.
seed=${PBS_ARRAY_INDEX:-0}
[[ -z ${PBS_ARRAY_INDEX:-} ]] || run+=/seed-$seed

"${shield[@]}" mpirun --hostfile "$PBS_NODEFILE" --map-by ppr:1:node \
  convoy train --data "$data" --model "$model" --epochs "${EPOCHS:-10}" --seed "$seed" -o "$run" \
  --threads "$NCPUS" --resume --time-limit "$((3500 - SECONDS))s" &
trap 'kill -USR1 $!' TERM
wait $! || wait $! # the trap interrupts the first
