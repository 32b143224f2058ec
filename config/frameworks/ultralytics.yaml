order: 30
packages: [ultralytics]
dialects:
  - name: ultralytics
    when:
      - {program: [yolo, ultralytics], word: '*train'}
      - {flag: [imgsz=, data=]}
      - {flag: [model=, data=], word: train}
    style: key=value
    batch_size: {keys: batch, default: 16}
    nominal_batch: {keys: nbs, default: 64}
    workers: {keys: workers, default: 8}
    device: {keys: device, default: auto}
    numbered_devices: true
    checkpoints:
      - 'runs/*/*/weights/last.pt'
      - '{project}/*/weights/last.pt'
      - 'runs/*/{project}/*/weights/last.pt'
    resume:
      set: {model: '{checkpoint}', resume: True}
  - name: YOLOv5
    when:
      - {flag: [weights, data], script: select_device}
      - {flag: [weights, data, 'img*']}
    nominal_batch: {keys: nbs, default: 64}
    device: device
    numbered_devices: true
progress:
  # label: 45% ━━━╸── 45/100 3.2it/s 4.1s<5.0s
  - match: '^(?P<label>(?:[^\xE2]|\xE2[^\x94\x95])*){drawn}(?P<step>\d[\d,]*)/(?P<total>[\d,]*)[ :-]*(?:{duration} +)?(?P<rate>{rate})? *(?:{duration}<(?P<left>{duration})?)?(?P<metrics>.*)'
# 3/100  2.5G  1.21  1.53  1.10  40  640, which is the epoch, memory, the losses, labels and size.
progress_labels: '^ *(?P<epoch>\d+)/(?P<epochs>[1-9]\d*) *[\d.]+G(?:(?P<losses>(?: +[-+.\w]+)+) +[-+.\w]+ +[-+.\w]+)?'
