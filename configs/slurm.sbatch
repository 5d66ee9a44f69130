#!/bin/bash
# Submit with: sbatch configs/slurm.sbatch survey.yaml runs/survey
# If the job is killed or runs out of time, submit it again, with any number of tasks.
#SBATCH --job-name=abc-runner
#SBATCH --ntasks=256
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -e

# Load the cluster's MPI module and activate your environment here. Do not install the `mpich` extra.
srun abc-runner run "$1" -o "$2"
abc-runner posterior "$2"
