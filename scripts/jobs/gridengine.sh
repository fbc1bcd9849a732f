#!/bin/bash
#$ -N convoy-train
#$ -S /bin/bash
#$ -j y
#$ -cwd
#$ -r y
#$ -notify
#$ -pe mpi 16
#$ -l h_rt=01:00:00

# A training job for Grid Engine, with one rank on each host. Its parameters are arguments or variables.
# `qconf -spl` lists your site's names for -pe: take one that gives every host the same number of slots.
#
#   qsub -v EPOCHS=30 gridengine.sh data/train cnn run
#   qsub -t 1-4 -v DATA=data/train,MODEL=cnn,RUN=runs gridengine.sh
#
# Keep --time-limit a little under the walltime. Status 75 means that the run has more to do: submit the script again.
# `convoy submit` does that for you.
set -eu
data=${1:-${DATA:?name the data set}} model=${2:-${MODEL:?name the model}} run=${3:-${RUN:?name a folder for the run}}
PATH=$SGE_O_PATH:$PATH

# module load openmpi
export OMPI_MCA_odls_base_sigkill_timeout=0 # or mpirun lingers after status 75
trap : USR1 USR2 # -notify sends these before a suspension or a kill, and mpirun passes them on, so that train saves

# Each task of an array trains with its own seed, into its own folder.
seed=0
[[ $SGE_TASK_ID == undefined ]] || seed=$SGE_TASK_ID run+=/seed-$SGE_TASK_ID

mpirun --map-by ppr:1:node \
  convoy train --data "$data" --model "$model" --epochs "${EPOCHS:-10}" --seed "$seed" -o "$run" \
  --threads "$((NSLOTS / NHOSTS))" --resume --time-limit "$((3500 - SECONDS))s"
