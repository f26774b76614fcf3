#!/bin/bash
# Train one model: sbatch --gpus=1 deploy/train.sbatch lst --out weights
# A job that is requeued, or sent again, goes on from its last checkpoint.
#SBATCH --job-name=heatcore-train
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --time=02:00:00
#SBATCH --requeue
set -euo pipefail

export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$SLURM_CPUS_PER_TASK}
exec heatcore train "$@"
