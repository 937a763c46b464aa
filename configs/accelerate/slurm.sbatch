#!/bin/bash
# HANYING_ARTIFACTS=/shared/artifacts sbatch slurm.sbatch CONFIG [--set KEY=VALUE]...
# A pre-empted job gets SIGTERM, saves, is queued again and resumes.
#SBATCH --job-name=hanying
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

: "${HANYING_ARTIFACTS:?must name a store that every node mounts, with working file locks}"
MAIN_NODE=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
export MAIN_NODE

# From Slurm 22.05 to 23.02, srun does not inherit the cores. The single quotes leave SLURM_NODEID to each node.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=1 \
  bash -c 'exec accelerate launch --multi_gpu --mixed_precision no --dynamo_backend no \
  --num_machines "$SLURM_NNODES" --num_processes "$((SLURM_NNODES * SLURM_GPUS_ON_NODE))" \
  --machine_rank "$SLURM_NODEID" --main_process_ip "$MAIN_NODE" --main_process_port "$((20000 + SLURM_JOB_ID % 10000))" \
  -m hanying.train "$@"' hanying "$@"
