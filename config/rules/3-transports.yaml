# The ways by which ranks reach each other, where another way or port will do.
rules:
  - id: port-taken
    cause: comm_failure
    weight: likely
    match:
      - '(?i)server socket (?:has failed|could not)\D*(?:\[::\]:|0\.0\.0\.0:|port: )(?P<port>\d+).*address already in use'
      - 'distributed communication on port .(?P<port>\d+)., but another process'
      - '(?i)(server socket|^RuntimeError: |DistNetworkError).*(address already in use|EADDRINUSE)'
    summary: The port on which the job's processes meet is taken.
    hint: Give the launcher another (`--master_port 29517` for torchrun and deepspeed, `--main_process_port` for accelerate), or `trainctl retry {job} --set env.MASTER_PORT=29517 --resume`.
    workaround: {free_port: true, keeps_result: true}
    matches:
      - 'RuntimeError: The server socket has failed to bind to [::]:29500 (errno: 98 - Address already in use).'
      - 'torch.distributed.DistNetworkError: The server socket has failed to listen on any local network address. port: 29500, useIpv6: false, code: -98, name: EADDRINUSE, message: address already in use'
      - 'ConnectionError: Tried to launch distributed communication on port `29500`, but another process is utilizing it.'
    misses: 'OSError: [Errno 98] Address already in use'

  - id: peer-to-peer-unsupported
    cause: environment
    match: "Error: Using .*series doesn't support faster communication"
    summary: accelerate will not start on these cards while NCCL may use peer-to-peer transfers or InfiniBand.
    hint: Run `trainctl retry {job} --set env.NCCL_P2P_DISABLE=1 --set env.NCCL_IB_DISABLE=1 --resume`, or start it with `accelerate launch`.
    workaround: {set: {NCCL_P2P_DISABLE: 1, NCCL_IB_DISABLE: 1}, keeps_result: true}
    matches: "NotImplementedError: Using RTX 3090 or 4000 series doesn't support faster communication broadband via P2P or IB."
    misses: 'NCCL INFO P2P is disabled between connected GPUs 1 and 0'

  - id: nccl-shared-memory
    cause: shm_exhausted
    anywhere: true
    match: '(?i)error while (creating|attaching to) shared memory segment|failed to (extend|open|create shared memory file) /dev/shm/nccl'
    useless: fewer_workers
    summary: NCCL could not get shared memory for its transfers.
    hint: Enlarge /dev/shm (in Docker, `--shm-size 8g` or `--ipc host`), and remove what dead jobs left there.
    workaround:
      set: {NCCL_SHM_DISABLE: 1}
      keeps_result: true
      note: Transfers between GPUs may be slower; a larger /dev/shm is the lasting fix.
    matches: 'node1:7:9 [0] misc/shmutils.cc:87 NCCL WARN Error while creating shared memory segment /dev/shm/nccl-abc (size 4096), error: No space left on device (28)'
    misses: 'RuntimeError: unable to write to file </torch_12_34>: No space left on device (28)'

  - id: nccl-misused
    cause: user_error
    weight: likely
    match: 'NCCL error.{0,120}invalid usage|^ncclInvalidUsage'
    summary: NCCL refused how it was used, most often because two of the job's processes are on one GPU.
    hint: Give each process a GPU of its own, as with `trainctl retry {job} --set resources.gpus=N`. `--set env.NCCL_DEBUG=WARN` shows NCCL's reason.
    matches: 'RuntimeError: NCCL error: invalid usage (run with NCCL_DEBUG=WARN for details)'
    misses: 'RuntimeError: NCCL error: unhandled system error (run with NCCL_DEBUG=INFO for details)'

  - id: nccl-multicast
    cause: comm_failure
    weight: likely
    anywhere: true
    match: &nccl-failed 'NCCL error|nccl(System|Internal|UnhandledCuda)Error'
    context: 'Failed to bind NVLink SHARP|transport/nvls\.cc:\d+ NCCL WARN'
    summary: NCCL could not use NVLink's multicast.
    hint: Have the machine's Fabric Manager restarted. NCCL_NVLS_ENABLE=0 does without multicast.
    workaround: {set: {NCCL_NVLS_ENABLE: 0}, keeps_result: true}
    matches: "ncclUnhandledCudaError: Call to CUDA function failed.\nLast error:\nFailed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152"
    misses: 'ncclUnhandledCudaError: Call to CUDA function failed.'

  - id: nccl-infiniband
    cause: comm_failure
    weight: weak
    anywhere: true
    # Only the setting up of a connection. One that breaks later is worth a retry at full speed.
    match: *nccl-failed
    context: 'Call to ibv_(create|reg|modify|open|alloc|query)\w+ failed'
    summary: NCCL could not set up its InfiniBand connections.
    hint: Check `ibstat`, and that `ulimit -l` is unlimited (in Docker, `--ulimit memlock=-1`). NCCL_IB_DISABLE=1 uses sockets instead.
    workaround:
      set: {NCCL_IB_DISABLE: 1}
      keeps_result: true
      note: Transfers between machines are slower over sockets.
    matches: "ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error.\nLast error:\nCall to ibv_create_qp failed with error Invalid argument"
    misses: "NCCL WARN NET/IB : Got completion from peer 10.0.0.2 with error 12\nncclRemoteError: A call failed possibly due to a network error"

  - id: nccl-peer-to-peer
    cause: comm_failure
    weight: likely
    anywhere: true
    match: "Cuda failure (\\d+ )?'(peer |invalid argument|invalid resource handle|operation not supported)|failed to (peer with device|open CUDA IPC handle)|cudaIpcGetMemHandle failed"
    context: 'NCCL error|nccl(System|Internal|UnhandledCuda)Error'
    summary: NCCL could not connect the GPUs directly.
    hint: NCCL_P2P_DISABLE=1 goes through main memory instead. A new card may need a newer NCCL, and `trainctl retry {job} --set env.NCCL_DEBUG=INFO --resume` shows more.
    workaround: &no-peer-to-peer
      set: {NCCL_P2P_DISABLE: 1}
      keeps_result: true
      note: Transfers between GPUs may be slower.
    matches: "ncclUnhandledCudaError: Call to CUDA function failed.\nLast error:\nCuda failure 217 'peer access is not supported between these two devices'"
    misses: "ncclUnhandledCudaError: Call to CUDA function failed.\nLast error:\nCuda failure 2 'out of memory'"

  - id: nccl-first-transfer
    cause: comm_failure
    weight: weak
    anywhere: true
    match: 'Watchdog caught collective operation timeout: WorkNCCL\(SeqNum=[12],'
    summary: The first transfer between the GPUs never ended.
    hint: Direct transfers hang on boards with IOMMU or ACS on, and NCCL_P2P_DISABLE=1 avoids them. If one rank was still preparing data, do that before the job, or raise the process group's timeout.
    workaround: *no-peer-to-peer
    matches: '[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1, OpType=ALLGATHER, Timeout(ms)=600000)'
    misses: '[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=120, OpType=ALLREDUCE, Timeout(ms)=600000)'

  - id: interface-missing
    cause: comm_failure
    weight: likely
    anywhere: true
    match: 'Unable to find address for: \S|Bootstrap : no socket interface found'
    useless: retry
    summary: The network interface that was named for Gloo or NCCL is not on this machine.
    hint: '`ip -brief address` lists the interfaces. Name one of them in GLOO_SOCKET_IFNAME and NCCL_SOCKET_IFNAME, or leave both unset.'
    workaround: {unset: [GLOO_SOCKET_IFNAME, NCCL_SOCKET_IFNAME], keeps_result: true}
    matches: 'RuntimeError: [enforce fail at gloo/transport/tcp/device.cc:84] ifa != nullptr. Unable to find address for: eth7'
    misses: 'Warning: Unable to resolve hostname to a (local) address. Using the loopback address as fallback.'

  - id: gloo-cannot-connect-on-macos
    cause: comm_failure
    weight: likely
    match: &gloo-failed 'Gloo connectFullMesh failed|unsupported gloo device|gloo/transport/tcp/\S+ .*(Unable to find (address|interface) for|connect \S+ (Connection refused|No route to host|Network is unreachable))'
    context: 'File "/(Users|Library|opt/homebrew)/'
    unless: &peer-died 'Connection (closed|reset) by peer'
    summary: &gloo-summary Gloo could not connect the job's processes at the address that the host's name stands for.
    hint: &gloo-hint Name the interface in GLOO_SOCKET_IFNAME. On one machine that is `lo` (`lo0` on macOS); on several, the one in `ip -brief address` that reaches the others.
    workaround:
      set: {GLOO_SOCKET_IFNAME: lo0}
      keeps_result: true
      note: This serves a job on one machine only.
    matches: "  File \"/Users/a/t.py\", line 2, in <module>\n    init_process_group()\nRuntimeError: Gloo connectFullMesh failed with timed out connecting"
    misses: 'RuntimeError: Gloo connectFullMesh failed with [gloo/transport/tcp/pair.cc:144] no error'

  - id: gloo-cannot-connect
    cause: comm_failure
    weight: likely
    match: *gloo-failed
    unless: *peer-died
    summary: *gloo-summary
    hint: *gloo-hint
    workaround:
      set: {GLOO_SOCKET_IFNAME: lo}
      keeps_result: true
      note: This serves a job on one machine only.
    matches: 'RuntimeError: Gloo connectFullMesh failed with [gloo/transport/tcp/pair.cc:144] no error'
    misses: 'RuntimeError: Gloo connectFullMesh failed with [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:4242'
