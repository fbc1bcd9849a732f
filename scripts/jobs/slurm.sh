#!/bin/bash
#SBATCH --job-name=convoy-train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --requeue

# A training job for Slurm, with one rank on each node. Its parameters are arguments or variables.
#
#   EPOCHS=30 sbatch slurm.sh data/train cnn run
#   sbatch --array=1-4 --export=ALL,DATA=data/train,MODEL=cnn,RUN=runs slurm.sh
#
# Keep --time-limit a little under the walltime. Status 75 means that the run has more to do: submit the script again.
# `convoy submit` does that for you.
set -eu
data=${1:-${DATA:?name the data set}} model=${2:-${MODEL:?name the model}} run=${3:-${RUN:?name a folder for the run}}

# module load openmpi

# On SIGTERM, mpirun would kill the ranks before they have saved. So it gets SIGUSR1 instead, which it passes on to
# them. Where env is too old to block a signal, mpirun is made to wait.
shield=(env --block-signal=TERM)
export OMPI_MCA_odls_base_sigkill_timeout=0 # or mpirun lingers after status 75
"${shield[@]}" true 2>/dev/null || shield=(env) OMPI_MCA_odls_base_sigkill_timeout=15
[[ $(mpirun --version) != *') '[1-4].* ]] || export OMPI_MCA_orte_launch_agent="${shield[*]} orted" # for the other nodes

# Each task of an array trains with its own seed, into its own folder.
seed=${SLURM_ARRAY_TASK_ID:-0}
[[ -z ${SLURM_ARRAY_TASK_ID:-} ]] || run+=/seed-$seed

"${shield[@]}" mpirun --map-by ppr:1:node \
  convoy train --data "$data" --model "$model" --epochs "${EPOCHS:-10}" --seed "$seed" -o "$run" \
  --threads "$SLURM_CPUS_PER_TASK" --resume --time-limit "$((3500 - SECONDS))s" &
trap 'kill -USR1 $!' TERM
wait $! || wait $! # the trap interrupts the first
