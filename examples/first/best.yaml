# Starts once all the jobs of sweep.yaml have succeeded.
after: [rates]
command:
  - python3
  - -c
  - |
    import glob, json
    print(min(glob.glob("out/lr-*.json"), key=lambda path: json.load(open(path))["loss"]))
