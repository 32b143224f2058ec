order: 1
progress:
  # label: 45%|███ | 45/100 [00:04<00:05, 10.0it/s, loss=0.3]
  - match: '^(?P<label>|.*?[ |])(?P<step>\d[^ |/]*)(?:/(?P<total>[^ |]*))? +\[{duration}<(?:\?|(?P<left>{duration}))?(?:,(?P<rate>{rate}))?(?P<metrics>[^\]]*)\]?(?P<rest>.*)'
  # label: 45it [00:04, 10.0it/s]
  - match: '^(?P<label>|.*?[ |])(?P<step>\d[^ |/]*)(?:/(?P<total>[^ |]*))?(?: [A-Za-z]+)? +\[{duration},(?P<rate>{rate})(?P<metrics>[^\]]*)\]?(?P<rest>.*)'
