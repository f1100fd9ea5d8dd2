# shellcheck shell=bash
# Jobs that run beside a script. Their output is held back until it ends, and they end with it.

job_logs=$(mktemp -d)
declare -A background_jobs=()

# Usage: alongside NICENESS FUNCTION
alongside() {
  set -m # A process group of its own, to end it by.
  (
    renice -n "$1" -p "$BASHPID" >/dev/null
    "$2"
  ) >"$job_logs/$2" 2>&1 </dev/null &
  set +m
  background_jobs[$2]=$!
}

wait_for_jobs() {
  local job status
  for job in "${!background_jobs[@]}"; do
    wait "${background_jobs[$job]}" || { status=$? && say "error: $job failed, as its output shows" && exit "$status"; }
  done
}

# Only the jobs that still run: the id of one that has ended may belong to another process by now.
end_jobs() {
  local id
  for id in $(jobs -rp); do kill -- "-$id" 2>/dev/null || true; done
  cat "$job_logs"/* 2>/dev/null || true
  rm -rf "$job_logs"
}
trap end_jobs EXIT
