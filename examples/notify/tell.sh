#!/bin/sh
# Keeps the message, and the job's JSON from stdin. `mail` or a pager's client could take either.
cat > "job-$TRAINCTL_JOB_ID-$TRAINCTL_EVENT.json"
printf '%s\n\n' "$TRAINCTL_MESSAGE" >> notices.txt
