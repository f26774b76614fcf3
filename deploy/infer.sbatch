#!/bin/bash
# Map surface and air for scenes, one a task: sbatch --array=0-2 deploy/infer.sbatch maps a.tif b.tif c.tif
#SBATCH --job-name=heatcore-infer
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=00:30:00
set -euo pipefail

out=$1
scenes=("${@:2}")
if ((${SLURM_ARRAY_TASK_COUNT:-1} != ${#scenes[@]})); then
    echo "There are ${#scenes[@]} scenes; give --array=0-$((${#scenes[@]} - 1))." >&2
    exit 2
fi
scene=${scenes[${SLURM_ARRAY_TASK_ID:-0}]}
folder=$out/$(basename "${scene%.*}")

export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$SLURM_CPUS_PER_TASK}
heatcore lst "$scene" --out "$folder/lst.tif"
heatcore air "$scene" --out "$folder/air.tif"
