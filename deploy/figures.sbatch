#!/bin/bash
# The campus study's four extreme-weather figures:
# sbatch deploy/figures.sbatch observations.parquet --stations stations.csv --out figures
#SBATCH --job-name=heatcore-figures
#SBATCH --cpus-per-task=1
#SBATCH --mem=8G
#SBATCH --time=00:15:00
set -euo pipefail

exec heatcore scenarios "$@"
