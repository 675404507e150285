#!/bin/bash
# A job array of kdyno workers. Each takes its task's GPUs, or else its cores. See docs/deploy.md.
#
#   sbatch [OPTIONS OF SBATCH] workers.sbatch [cpu|cuda|hexagon-sim] [FLAGS OF KDYNO WORKER]
#
#SBATCH --job-name=kdyno-worker
#SBATCH --output=kdyno-worker-%A_%a.log
#SBATCH --array=0-3
#SBATCH --time=4:00:00
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
# A CPU is then a whole core, whose other hyper-threads stay idle.
#SBATCH --hint=nomultithread
# The worker finishes what it runs and exits, two minutes before the time limit.
#SBATCH --signal=B:USR1@120
set -euo pipefail

die() {
  echo "workers.sbatch: $*" >&2
  exit 2
}

[[ -n ${SLURM_JOB_ID:-} ]] || die "submit it with sbatch"
[[ -n ${KDYNO_COORDINATOR:-} ]] || die "export KDYNO_COORDINATOR=HOST:PORT before sbatch"
command -v kdyno >/dev/null || die "kdyno is not on PATH on $SLURMD_NODENAME"

# sbatch passes on its caller's variables, and so perhaps a token that is no worker's.
if [[ -n ${KDYNO_WORKER_TOKEN_FILE:-} ]]; then
  export KDYNO_TOKEN='' KDYNO_TOKEN_FILE=$KDYNO_WORKER_TOKEN_FILE
elif [[ -n ${KDYNO_TOKEN:-}${KDYNO_TOKEN_FILE:-} ]]; then
  die "export KDYNO_WORKER_TOKEN_FILE, a file with the workers' token, before sbatch"
fi

# CUDA_VISIBLE_DEVICES would not tell, since it may come from the shell that called sbatch.
device=${SLURM_JOB_GPUS:+cuda}
if [[ $# -gt 0 && $1 != -* ]]; then device=$1 && shift; fi
flags=(--device "${device:-cpu}")
if [[ $device == cuda* ]]; then
  [[ -n ${SLURM_JOB_GPUS:-} ]] || die "this job has no GPU: give sbatch --gres=gpu:1"
else
  flags+=(--cores "$SLURM_CPUS_ON_NODE")
fi

# On the node's own disk, and not in a shared home. Each worker has a folder of its own inside.
data=${TMPDIR:-/tmp}/kdyno-worker-$UID
(umask 077 && mkdir -p "$data")
[[ -O $data && ! -L $data ]] || die "$data is somebody else's: set TMPDIR to another folder"

# The worker takes this shell's place, so that Slurm's signals reach it.
exec kdyno worker "${flags[@]}" --data "$data" \
  --name "$SLURMD_NODENAME-${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" "$@"
