# What is left when no line names a cause: an error that the program caught, and printed in its own way before it ended.
rules:
  - id: caught-import-error
    cause: environment
    weight: faint
    match: "No module named '|cannot import name '"
    routine: true
    survivable: true
    summary: A package could not be loaded.
    hint: Install what the message names, or the versions in the project's requirements (`pip install -r requirements.txt`).
    matches: "Error in the job: No module named 'abc2'\n0 jobs done"
    misses: "No module named 'abc2', going on without it\nloading data"

  - id: caught-mistake
    cause: user_error
    weight: faint
    match: "\\b(Name|Type|Key|Index|Value|Attribute|Assertion)Error\\b|object has no attribute '|got an unexpected keyword argument|codec can't decode byte|object is not (subscriptable|callable|iterable)|index out of range"
    unless: 'GetPrototype|(?i:skip|ignor|retry|continu)'
    routine: true
    survivable: true
    summary: The script caught an exception that a mistake raises, printed it and ended.
    hint: Have it print the traceback too (traceback.print_exc()), to see where.
    matches: "Error during training: 'Model' object has no attribute 'fit'"
    misses: "Skipping a sample after a ValueError"

  - id: launcher-was-signalled
    cause: killed
    weight: faint
    anywhere: true
    match: 'Received (\d+|Signals\.\w+) death signal, shutting down workers'
    summary: The job's launcher was stopped by a signal from outside.
    hint: If that was not meant, run `trainctl retry {job}`.
    matches: 'W0102 03:04:05.678000 42 api.py:719] Received 1 death signal, shutting down workers'
    misses: "KeyError: 'lr'\nW0102 03:04:05.678000 42 api.py:719] Received 15 death signal, shutting down workers"

  - id: launcher-lost-its-store
    cause: comm_failure
    weight: faint
    anywhere: true
    match: 'due to an error of type Rendezvous(Connection|Timeout)Error|client socket has (timed out|failed to connect .*(timed out|No route to host))'
    summary: The job's processes could not reach the one that they meet at, and it left no other explanation.
    hint: Look at the first node's log, and check that its address and port are reachable from every node.
    matches: '[W socket.cpp:663] [c10d] The client socket has failed to connect to [node1]:29500 (errno: 110 - Connection timed out).'
    misses: '[W socket.cpp:663] [c10d] The client socket has failed to connect to [localhost]:29500 (errno: 99 - Cannot assign requested address).'

  - id: requests-kept-failing
    cause: network
    weight: faint
    anywhere: true
    match: 'thrown while requesting (HEAD|GET) '
    survivable: true
    summary: The job's requests to a server failed, and it left no other explanation.
    hint: Check the connection and the proxy, or fetch the data before the job starts.
    matches: "'Connection timed out' thrown while requesting HEAD https://example.org/config.json"
    misses: "'Connection timed out' thrown while requesting HEAD https://example.org/config.json\nKeyError: 'lr'"

  - id: xla-internal-error
    cause: crash
    weight: faint
    match: '(Xla|Jax)RuntimeError: INTERNAL: '
    summary: XLA failed one of its own checks.
    hint: This is usually a fault of XLA's. Try another version, as with `pip install -U jax jaxlib`.
    matches: 'jax.errors.JaxRuntimeError: INTERNAL: RET_CHECK failure'
    misses: 'jax.errors.JaxRuntimeError: INVALID_ARGUMENT: wrong size'

  - id: library-exception
    cause: user_error
    weight: faint
    # An exception whose name does not end in Error, straight after a traceback's frame.
    match: '^(?:[a-z_]\w*\.)+(?P<exception>[A-Z]\w+): '
    context: 'Traceback \(most|", line \d+, in '
    unless: '(Error|Exception|Warning|Interrupt|Exit|Expired): '
    summary: The script ended with {exception}.
    hint: The traceback in the log shows where.
    matches: "Traceback (most recent call last):\npyarrow.lib.ArrowInvalid: Column 1 has the wrong length"
    misses: 'my.module.Trainer: starting'
