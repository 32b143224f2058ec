# The machine's memory and disks.
rules:
  - id: shared-memory-full
    cause: shm_exhausted
    match:
      - '(?i)(insufficient|out of|not enough|unable to allocate) shared (memory|storage)|DataLoader worker.*killed by signal: Bus error|received 0 items of ancdata'
      - 'unable to (write to file|open shared memory object|resize file|mmap \d+ bytes from file) <(/torch_|filename not specified)|(?i:/dev/shm.*no space left|no space left.*/dev/shm)'
      - 'Too many open files|(?i:failed to (extend|open|create) (/dev/shm|shared memory))|posix_fallocate failed|too many fds|Couldn.t open shared (file mapping|event)|Shared memory manager connection has timed out'
      - 'unable to mmap.*Cannot allocate memory \(12\)$'
    unless: '(?i)triton|hardware limit|mmap \d+ bytes from file <[^/f]|from file </[^t]'
    anywhere: true
    summary: The job's processes ran out of shared memory or file descriptors.
    hint: Use fewer data-loading workers, or enlarge /dev/shm (in Docker, `--shm-size 8g`). For too many open files, put `ulimit -n 65536;` before the command.
    matches:
      - 'RuntimeError: unable to write to file </torch_12_34>: No space left on device (28)'
      - 'RuntimeError: unable to allocate shared memory(shm) for file </torch_12_34_0>: No space left on device (28)'
    misses: 'OSError: [Errno 28] No space left on device'

  - id: shared-memory-full-in-python
    cause: shm_exhausted
    match: 'No space left on device|Bus error'
    context: 'SemLock\(|multiprocessing/(heap|shared_memory)\.py|_share_(fd|filename)|_new_shared|cpu_shared|pandarallel/core\.py'
    summary: /dev/shm is full, so the job's processes could not share memory.
    hint: Use fewer data-loading workers, or enlarge /dev/shm (in Docker, --shm-size).
    matches: "    sl = self._semlock = _multiprocessing.SemLock(\nOSError: [Errno 28] No space left on device"
    misses: 'OSError: [Errno 28] No space left on device'

  - id: rank-got-bus-error
    cause: shm_exhausted
    weight: weak
    match: '(?i)(exit ?code|return code)\W{1,4}-7\b|Signal 7 \(SIGBUS\) received'
    summary: One of the job's ranks got a bus error, which nearly always means that /dev/shm is full.
    hint: Enlarge /dev/shm (in Docker, `--shm-size 8g` or `--ipc host`). If it has room, look for a memory-mapped file that was cut short or lies on a failing network drive.
    matches: 'failed (exitcode: -7) local_rank: 0 (pid: 54)'
    misses: 'failed (exitcode: -6) local_rank: 0 (pid: 54)'

  - id: killed-for-memory
    cause: host_oom
    match:
      - '(?i)Detected \d+ oom.kill event|Memory cgroup out of memory|Out of memory: Kill(ed)? process|OOMKilled|Exceeded (job|step) memory limit|exceeded memory limit|TERM_MEMLIMIT|task \d+: Out Of Memory'
      - 'node running low on memory|killed due to memory pressure|RayOutOfMemoryError|killed by YARN for exceeding|tried to allocate more memory than is available|crashed after using all available RAM'
    anywhere: true
    summary: The job was killed for using too much main memory.
    hint: '{memory_advice}'
    matches: 'slurmstepd: error: Detected 1 oom_kill event in StepId=42.batch.'
    misses: 'Requested 64G of memory'

  - id: paging-file-too-small
    cause: host_oom
    match: '(WinError|os error) 1455\b|(?i:paging file is too small)|页面文件太小|ページング ファイルが小さすぎる'
    survivable: true
    summary: The job asked for more memory than Windows has, with its paging file.
    hint: Use fewer data-loading workers, each of which loads the framework anew, or enlarge the paging file.
    matches: 'OSError: [WinError 1455] The paging file is too small for this operation to complete. Error loading "torch_cuda.dll" or one of its dependencies.'
    misses: 'OSError: [WinError 126] The specified module could not be found.'

  - id: host-allocation-refused
    cause: host_oom
    match:
      - "DefaultCPUAllocator: (can't allocate memory|not enough memory)|posix_memalign.* == 0\\. 12 vs 0|Torch: not enough memory|Failed to allocate CPU Memory"
      - '(^|[\s.])(_Array|Arrow)?MemoryError(:|$)|std::bad_alloc|St9bad_alloc|bad allocation|Cannot allocate memory|java\.lang\.OutOfMemoryError|Insufficient memory\) Failed to allocate'
      - 'cannot allocate vector of size|memory allocation of \d+ bytes failed|Unable to allocate [\d.]+ [KMGTP]iB for an array|(?i:(malloc|calloc|realloc) (of size \d+ )?failed|xcalloc: |C error: out of memory|LLVM ERROR: out of memory|Memory allocation still failed)|ObjectStoreFullError|tcmalloc: large alloc \d+ bytes == \(nil\)'
      - '\(os error 12\)|WinError (1450|8)\]|内存资源不足'
    unless: '(?i)cuda|gpu|thrust|device memory'
    survivable: true
    summary: The job asked for more main memory than it could get.
    hint: '{memory_advice}'
    matches:
      - "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 402653184 bytes."
      - 'numpy._core._exceptions._ArrayMemoryError: Unable to allocate 1.00 GiB for an array with shape (512, 524288)'
      - 'MemoryError'
    misses: 'ImportError: libgomp.so.1: cannot allocate memory in static TLS block'

  - id: onednn-under-ulimit
    cause: host_oom
    observed: ulimit
    # oneDNN has these words for many faults. Under a `ulimit`, it is the memory for a kernel's code that it lacks.
    match: 'could not create a primitive$'
    survivable: true
    summary: The job asked for more main memory than it could get.
    hint: '{memory_advice}'
    matches: 'RuntimeError: could not create a primitive'
    misses: 'RuntimeError: could not create a primitive descriptor for a matmul primitive'

  - id: no-room-for-threads
    cause: host_oom
    weight: likely
    match: "can't start new thread|ThreadPoolBuildError|^BlockingIOError: .*Resource temporarily unavailable$|pthread_create failed|Thread creation failed|fork: (retry: )?Resource temporarily unavailable"
    survivable: true
    summary: The job could not start another thread or process, for lack of memory or because of a limit.
    hint: Use fewer workers and threads (OMP_NUM_THREADS), or raise `ulimit -u` and `ulimit -v`.
    matches: "RuntimeError: can't start new thread"
    misses: 'RuntimeError: threads can only be started once'

  - id: process-killed
    cause: host_oom
    weight: likely
    sigkill: true
    match:
      - '^Killed(: 9)?$|: line \d+: +\d+ Killed|\d+ killed  |^zsh: killed|killed by signal: Killed|Signals\.SIGKILL|SIGKILL\(-9\)|task \d+: Killed'
      - '(?i)exit ?code\W{1,4}(-9|137)\b|return code = -9\b|exit status (-9|137)\b|exited on signal 9|(terminated|killed) (with|by) signal (SIGKILL|9\b)|Signal 9 \(SIGKILL\)'
      - '(terminated|exited) with (code|status) (-9|137)\b|\d 已杀死|^已杀死$|^(Getötet|Processus arrêté|Terminado \(killed\)|Убито|強制終了)$'
    summary: A process of the job was killed with SIGKILL.
    matches:
      - 'train.sh: line 3:  4242 Killed                  python train.py'
      - 'RuntimeError: DataLoader worker (pid 77) is killed by signal: Killed.'
      - 'mpirun noticed that process rank 1 with PID 0 on node a exited on signal 9 (Killed).'
      - '[rank: 1] Child process with PID 7 terminated with code -9.'
    misses: 'Killed 3 stale workers'

  - id: worker-vanished
    cause: host_oom
    weight: weak
    match:
      - 'DataLoader worker \(pid\(s\) .*\) exited unexpectedly|DataLoader worker \(pid \d+\) is killed by signal: Terminated|BrokenProcessPool: |TerminatedWorkerError: |worker (died|was killed) unexpectedly|unexpectedly exits with a connection error code 2|subprocesses has abruptly died|KilledWorker|background workers are no longer alive'
      - '^RuntimeError: .*(?i:(worker|process)(es|s)? (died|exited|was killed)|was killed by the operating system).*(\bOOM\b|\bRAM\b|memory)'
    unless: 'SIG(SEGV|ABRT)\('  # joblib names the signal; Ray only lists what it may have been.
    sigkill: true
    summary: A worker process ended without a word.
    matches:
      - 'RuntimeError: DataLoader worker (pid(s) 12) exited unexpectedly'
      - 'RuntimeError: Segmentation export worker died. It was likely killed by your OS because of insufficient available CPU RAM.'
    misses: "NameError: name 'x' is not defined\nRuntimeError: DataLoader worker (pid(s) 12) exited unexpectedly"

  - id: disk-full
    cause: disk_full
    match:
      - '(?i)No space left on device|Disk quota exceeded|not enough (free )?(disk space|space on the disk)|database or disk is full|\bENOSPC\b|Errno 28\b|insufficient disk space'
      - 'PytorchStreamWriter failed writing|inline_container\.cc:\d+\] \. unexpected pos|\d+ requested and \d+ written|OutOfDiskError|StorageFull|QuotaExceeded, message|os error (28|122)\)|No usable temporary directory|File too large'
      - 'Errno 122\]|WinError 112\]|(?i:no disk space left)'
      - 'Error: .*(?i:not (have )?enough (free )?disk\b)'
    unless: 'inotify'
    summary: A disk that the job writes to is full.
    hint: Free some space (`df -h` shows where), or keep fewer checkpoints, then `trainctl retry {job}`.
    matches: ['OSError: [Errno 28] No space left on device', 'OSError: 1000000 requested and 4064 written', 'OSError: [Errno 122] 超出磁盘限额']
    misses: 'OSError: [Errno 28] inotify watch limit reached'

  - id: time-limit
    cause: timeout
    match: 'DUE TO TIME LIMIT|job killed: walltime|TERM_RUNLIMIT'
    summary: The cluster ended the job at its time limit.
    hint: Ask for more time, or save checkpoints and resume.
    matches: 'slurmstepd: error: *** JOB 42 ON node1 CANCELLED AT 2025-01-02T03:04:05 DUE TO TIME LIMIT ***'
    misses: 'slurmstepd: error: *** JOB 42 ON node1 CANCELLED AT 2025-01-02T03:04:05 ***'

  - id: node-lost
    cause: lost
    match: 'DUE TO (PREEMPTION|NODE FAILURE|JOB REQUEUE)'
    summary: The cluster took the job's node away.
    hint: Run `trainctl retry {job}`.
    matches: 'slurmstepd: error: *** JOB 42 ON node1 CANCELLED AT 2025-01-02T03:04:05 DUE TO PREEMPTION ***'
    misses: 'slurmstepd: error: *** JOB 42 ON node1 CANCELLED AT 2025-01-02T03:04:05 ***'

  - id: interrupted
    cause: killed
    weight: weak
    match: '^KeyboardInterrupt|SignalException: Process \d+ got signal|\*\*\* (JOB|STEP) \S+ ON \S+ CANCELLED AT'
    summary: The job was interrupted from outside.
    hint: If that was not meant, run `trainctl retry {job}`.
    matches: 'torch.distributed.elastic.multiprocessing.api.SignalException: Process 12 got signal: 1'
    misses: "NameError: name 'x' is not defined\nKeyboardInterrupt"
