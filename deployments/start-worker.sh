#!/bin/sh
# Deploy the flows on the server at PREFECT_API_URL, then start a worker for the CPU pool.
set -eu
export DO_NOT_TRACK=1

for pool in nutgraf-cpu nutgraf-gpu; do
    prefect work-pool inspect "$pool" >/dev/null 2>&1 || prefect work-pool create "$pool" --type process
done
prefect --no-prompt deploy --all --prefect-file "$(dirname "$0")/prefect.yaml"
exec prefect worker start --pool nutgraf-cpu "$@"
