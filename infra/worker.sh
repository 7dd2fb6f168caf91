#!/bin/sh
# Register the deployments, and run a worker for them. It can be run again at any time.
set -eu
prefect --no-prompt work-pool create firesift --type process --overwrite
prefect --no-prompt deploy --all --prefect-file "$(dirname "$0")/prefect.yaml"
exec prefect worker start --pool firesift --limit 4
