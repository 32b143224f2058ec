# trainctl submit examples/notify/job.yaml
name: tell-me
command: echo training
notify:
  command: ./tell.sh
  # webhook: https://hooks.slack.com/services/...
  # desktop: true
