# Between a job's own processes, and between the job and the world.
rules:
  - id: store-failed-to-word-its-error
    cause: comm_failure
    # On Windows, PyTorch fails to format the message of a socket's error, and raises this instead.
    match: "^RuntimeError: unmatched '}' in format string"
    context: 'TCPStore|rendezvous|init_process_group'
    summary: The job's processes could not find each other at start.
    hint: Name the master by its address, with `trainctl retry {job} --set env.MASTER_ADDR=127.0.0.1 --resume`.
    matches: "  File \"rendezvous.py\", line 9, in _create_c10d_store\n    return TCPStore(\nRuntimeError: unmatched '}' in format string"
    misses: "RuntimeError: unmatched '}' in format string"

  - id: rendezvous-failed
    cause: comm_failure
    weight: likely
    match:
      - '(?i)address already in use|EADDRINUSE|server socket has failed to|client socket has (timed out|failed to connect)|Timed out (initializing process group|after \d+ seconds waiting for clients)'
      - 'Failed to connect to GCS|Rendezvous(Connection|Timeout|Closed|State)Error|(?i:Binding port \d+ failed)'
      - 'was not reachable via ssh|Unable to detect suitable master address|Could not find any running Ray instance|Failed to connect to Ray cluster|Unable to connect to Redis at|Failed to (start|connect to) GCS\. Last|Timed out waiting for node info|while waiting for node to startup|Failed to register worker \w* ?to Raylet|WorkerGroupStartup(Timeout|Failed)Error'
    summary: The job's processes could not find each other at start.
    hint: Check that the master's address is reachable, and that no other job uses its port (torchrun --master-port).
    matches:
      - 'DistStoreError: Timed out after 601 seconds waiting for clients. 1/2 clients joined.'
      - 'ConnectionError: Could not find any running Ray instance.'
    misses: 'ValueError: Error initializing torch.distributed using env:// rendezvous: environment variable RANK expected, but not set'

  - id: ranks-lost-contact
    cause: comm_failure
    weight: weak
    anywhere: true
    match:
      - 'Watchdog caught collective operation timeout|NCCL (error|Error|communicator was aborted|timeout|operation \w+.* failed)|nccl(System|Remote|Internal|UnhandledCuda)Error|nccl\w+ failed|watchdog (got stuck|thread terminated)|Some NCCL operations have failed'
      - 'NCCL WARN .*(Connection|Broken pipe|NET/IB : Got|[sS]ocket.*(fail|abort)|[tT]imeout|timed out)'
      - '(?i)gloo.*(Connection (closed|reset|refused)|Timed out|timeout|Read error|connectFullMesh|Broken pipe)|Dist(Network|Store|Backend)Error|Socket Timeout|failed to pass monitoredBarrier|TCPStore.*failed|^RuntimeError: (Connection (reset|closed) by peer|Broken pipe|connect\(\) timed out)'
      - 'Socket (recv|send) error|Horovod has been shut down|HorovodInternalError|ORTE (has lost communication|was unable to reliably start)|Coordination service.*(error|heartbeat)|DEADLINE_EXCEEDED.*([bB]arrier|RegisterTask)|Collective ops is aborted|Rabit.*(fail|error)|Allreduce failed|failed to connect to all addresses|UnavailableError: |RaySystemError.*(Broken pipe|onnection)|waiting for remainder of ranks|MPI peer process has unexpectedly disconnected|failure in the peer process|MPI_ERR_PROC_FAILED'
      - "HCCL (error|function error)|reached monitoredBarrier|^RuntimeError: \\[(ring|jaccl)\\] (Couldn't|connection)|node timed out during startup|ActorUnavailableError|NodeDiedError"
      - "mlx5: .*got completion with error|Owner's node has crashed|node (has been|was) marked dead"
      - 'DeepEP.*timeout|\[c10d\] waitForInput: .* timed out after'
      - 'Failed to (recv, got|send, sent) 0 bytes|Socket unexpectedly closed|(wait|barrier) timeout after \d+ms, key|Timeout waiting for key: |timed out in monitoredBarrier'
      - 'Timed out waiting \d+ms for (send|recv) operation|Application timeout caused pair closure|(?i:nvshmem.{0,40}(init\w*|connect\w*|bootstrap).{0,20}fail)'
      - 'HCCL .{0,20}timeout'
    summary: The job's processes lost contact with each other.
    hint: Look for a rank that failed or stalled first, as in saving or evaluating alone. `trainctl retry {job} --set env.NCCL_DEBUG=INFO --resume` shows more.
    matches:
      - '[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(OpType=ALLREDUCE)'
      - 'RuntimeError: [../third_party/gloo/gloo/transport/tcp/pair.cc:534] Connection closed by peer [127.0.0.1]:4242'
      - 'RuntimeError: DeepEP error: timeout (dispatch CPU)'
      - 'RuntimeError: Timed out waiting 1800000ms for send operation to complete'
    misses: "RuntimeError: CUDA out of memory.\n[Rank 1] Watchdog caught collective operation timeout"

  - id: ray-lost-a-part
    cause: comm_failure
    weight: weak
    match: '^(ray\.[\w.]+\.)?(RayTaskError\()?(LocalRayletDied|OwnerDied|ObjectLost|ObjectFetchTimedOut|ObjectReconstructionFailed\w*|RayChannelTimeout|WorkerHealthCheck(Timeout|Failed)|\w*CollectiveTimeout)Error\b'
    summary: Ray lost one of the job's workers, or an object that it held.
    hint: Look for the worker or node that failed first, with `grep -ri error /tmp/ray/session_latest/logs`. Then `trainctl retry {job}`.
    matches: ['ray.exceptions.OwnerDiedError: Failed to retrieve object 00ff.', "ray.exceptions.LocalRayletDiedError: The task's local raylet died."]
    misses: "torch.OutOfMemoryError: CUDA out of memory.\nray.exceptions.OwnerDiedError: Failed to retrieve object 00ff."

  - id: request-refused
    cause: user_error
    match: '\b40[0134] Client Error|HTTP Error 40[0134]|RepositoryNotFoundError|is not a valid model identifier|NoCredentialsError|\((AccessDenied|NoSuchKey|NoSuchBucket)\)'
    unless: '(?i)rate limit'
    survivable: true
    summary: A server refused the job's request for good, since the name is wrong or access has not been granted.
    hint: Check the model's or file's name, and that you are logged in with access to it (`hf auth login` for Hugging Face). A local folder that does not exist is taken for a name on the Hub.
    matches: 'urllib.error.HTTPError: HTTP Error 404: Not Found'
    misses: 'urllib.error.HTTPError: HTTP Error 503: Service Unavailable'

  - id: certificate-refused
    cause: environment
    match: 'CERTIFICATE_VERIFY_FAILED'
    survivable: true
    summary: Python does not trust a server's certificate.
    hint: Run `trainctl retry {job} --set env.SSL_CERT_FILE="$(python -m certifi)" --resume`. Behind a proxy with a certificate of its own, name that file in SSL_CERT_FILE and REQUESTS_CA_BUNDLE. If the server's has expired, get the file from elsewhere.
    matches: 'urllib.error.URLError: <urlopen error [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed>'
    misses: 'ssl.SSLEOFError: EOF occurred in violation of protocol'

  - id: download-failed
    cause: network
    match:
      - 'Temporary failure in name resolution|Name or service not known|nodename nor servname|getaddrinfo failed|Network is unreachable|Max retries exceeded with url|(?i:could(n.t| not) resolve host)|Read timed out|read operation timed out'
      - '(ReadTimeout|ConnectTimeout|IncompleteRead|ChunkedEncoding|RemoteDisconnected|URLError|ContentTooShort|ProxyError|SSLEOFError|EndpointConnection|ClientPayload|ServerDisconnected|ClientConnector|FSTimeout|RemoteProtocol)\w*[:(]'
      - 'HTTP Error (408|429|5\d\d)|\b(429 Client|5\d\d Server) Error|Too Many Requests|Service Unavailable|Bad Gateway|Gateway Time-?out|\bSlowDown\b|URL fetch failure|(?i:couldn.t (connect to|reach) .?https?:)|Consistency check failed: file should be'
      - '(requests\.exceptions|urllib3\.exceptions|httpx|httpcore)\.(Connect|Protocol|SSL|Timeout|Read)\w*|^ConnectionError: |Stale file handle|Transport endpoint is not connected|curl: \((6|7|18|28|35|52|56)\)|Error executing an HTTP request|wandb\S*CommError|Failed downloading url|BadStatusLine|ServiceUnavailable|Connection error, and we cannot find'
      - "Internal Server Error|\\.(APIConnection|APITimeout|RateLimit|InternalServer)Error|Cannot send a request, as the client has been closed|specific connection error when trying|API request to \\S+ failed with|fatal: unable to access 'http|RPC failed; curl|OSError: \\[Errno (100|112|113|121)\\]"
      - "Error while uploading '|invalid hash value \\(expected|downloaded but the SHA256 checksum|ResponseStreamingError|\\(RequestTimeout\\)|Too many users have viewed or downloaded"
      - '(?i:Error 403: rate limit exceeded)'
      - 'The handshake operation timed out'
    unless: '(?i)gloo|c10d|nccl|connect to GCS|Ray (instance|cluster)|thrown while requesting|retrying'
    survivable: true
    summary: A download or a request failed on the network.
    hint: Check the connection, or fetch the data before the job starts.
    matches:
      - 'urllib.error.URLError: <urlopen error [Errno -3] Temporary failure in name resolution>'
      - 'OSError: [Errno 116] Stale file handle'
      - 'openai.APIConnectionError: Connection error.'
      - 'RuntimeError: invalid hash value (expected "0676ba61", got "9c1d4f02")'
      - 'urllib.error.HTTPError: HTTP Error 403: rate limit exceeded'
    misses: 'urllib.error.HTTPError: HTTP Error 404: Not Found'

  - id: storage-failed
    cause: network
    weight: likely
    match: 'Error: \[Errno 5\] Input/output error|Input/output error \(os error 5\)'
    survivable: true
    summary: A read or a write failed in the file system, as it does when a network drive drops out.
    hint: Copy the data to a local disk. If it is on one, look for the disk's errors in `dmesg`.
    matches: "OSError: [Errno 5] Input/output error: '/mnt/data/a.png'"
    misses: "OSError: [Errno 22] Invalid argument: '/mnt/data/a.png'"

  - id: loader-timed-out
    cause: hang
    weight: likely
    match: 'DataLoader timed out after'
    summary: The data loader's workers gave no batch within its timeout.
    hint: Raise the DataLoader's `timeout`, or run with `num_workers=0` to see where reading stops.
    matches: 'RuntimeError: DataLoader timed out after 60 seconds'
    misses: 'RuntimeError: DataLoader worker (pid(s) 12) exited unexpectedly'

  - id: connection-broke
    cause: network
    weight: likely
    match: '^(Connection(Reset|Refused|Aborted)Error|socket\.(timeout|gaierror)|ssl\.SSLError)|^TimeoutError: .*timed out'
    context: 'urllib|http/client|requests/|ssl\.py|boto|fsspec|(?i:download)'
    summary: A connection to a server broke or timed out.
    hint: Check the connection, or fetch the data before the job starts.
    matches: "  File \"/usr/lib/python3.9/http/client.py\", line 463, in read\nConnectionResetError: [Errno 104] Connection reset by peer"
    misses: "  File \"/usr/lib/python3.9/multiprocessing/connection.py\", line 379, in _recv\nConnectionResetError: [Errno 104] Connection reset by peer"

  - id: peer-went-away
    cause: comm_failure
    weight: faint
    match: '^(Connection(Reset|Refused|Aborted)Error|BrokenPipeError)|^(TimeoutError|OSError|socket\.timeout): (\[\w+ \d+\] .*)?timed out'
    summary: A process that the job was talking to went away.
    hint: Look for one that failed first.
    matches: 'ConnectionRefusedError: [Errno 111] Connection refused'
    misses: "KeyError: 'label'\nBrokenPipeError: [Errno 32] Broken pipe"
