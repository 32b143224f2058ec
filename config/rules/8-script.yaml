# Crashes, and mistakes in the job's own code or arguments. These come last, since they match the broadest lines.
rules:
  - id: first-rank-crashed
    cause: crash
    weight: likely
    # A launcher's word on the process that failed first outweighs the errors of those that lost contact with it.
    match: 'failed \(exitcode: -11\)|exits with return code = -11|exited on signal 11|terminated with code -11|terminated with signal SIGSEGV|task \d+: Segmentation fault'
    summary: A process of the job crashed in native code.
    hint: Run `trainctl retry {job} --set env.PYTHONFAULTHANDLER=1 --resume` to see the Python line. Mismatched builds of a library are a common reason.
    matches: "RuntimeError: [gloo/transport/tcp/pair.cc:537] Read error: Connection reset by peer\nfailed (exitcode: -11) local_rank: 1"
    misses: "Watchdog caught collective operation timeout\nfailed (exitcode: -6) local_rank: 1"

  - id: damaged-weights
    cause: user_error
    weight: bug
    match: '(?i)error while deserializing header|PytorchStreamReader failed reading zip archive'
    summary: A file of weights is damaged, cut short, or in another format than its name says.
    hint: Download or save it again. A file of about 130 bytes is a Git LFS pointer, which `git lfs pull` replaces.
    matches:
      - 'safetensors_rust.SafetensorError: Error while deserializing header: MetadataIncompleteBuffer'
      - 'RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory'
    misses: 'RuntimeError: PytorchStreamWriter failed writing file data/0: file write failed'

  - id: native-crash
    cause: crash
    weight: weak
    match:
      - '(?i)Segmentation fault|\bSIGSEGV\b|segfault|Fatal Python error: (Aborted|Bus error|Floating)|access violation|Floating point exception|Caught signal 11'
      - 'double free or corruption|(free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\): |corrupted (size|double-linked)|stack smashing|pointer being freed was not allocated|Incorrect checksum for freed object'
      - '段错误|段錯誤|Speicherzugriffsfehler|Erreur de segmentation|Ошибка сегментирования|exit (status|code) (3221225477|-1073741819)'
    unless: 'This could be caused by a segmentation fault.*SIGKILL|faults? (may|might|can) '
    summary: The job crashed in native code.
    hint: Run `trainctl retry {job} --set env.PYTHONFAULTHANDLER=1 --resume` to see the Python line. Mismatched builds of a library are a common reason.
    matches: ['run.sh: line 2: 311 Segmentation fault      (core dumped) python train.py', 'RuntimeError: DataLoader worker (pid 9) is killed by signal: Segmentation fault.']
    misses: 'Training a segmentation model'

  - id: launched-process-crashed
    cause: crash
    weight: faint
    match: '(?i)(exit ?code|return code)\W{1,4}-(6|8|11)\b|exited on signal (6|7|8|11)\b|Signals\.SIG(ABRT|BUS|FPE)|signal:? (SIGABRT|SIGBUS|Aborted)|task \d+: (Aborted|Bus error)|DeadKernelError|(Aborted|Bus error|Abort trap: 6) +\(core dumped\)|Abort trap: 6|terminated with code -(6|7|8)\b|exit (status|code):? (32212\d{5}|-107374\d{4})|actor died unexpectedly|: Assertion .* failed\.$|^terminate called '
    summary: A process of the job crashed, and left no explanation.
    hint: Run `trainctl retry {job} --set env.PYTHONFAULTHANDLER=1 --resume` to see the Python line.
    matches: "[ERROR] [launch.py:324:sigkill_handler] ['python', 'train.py'] exits with return code = -6"
    misses: "['python', 'train.py'] exits with return code = 1"

  - id: batch-too-small
    cause: user_error
    weight: bug
    match: 'Expected more than 1 value per channel when training|(?i:batch.size.{0,60}(divisible|multiple of|not equal to))'
    blames: smaller_batch
    summary: The script cannot work with this batch size.
    hint: 'Choose a batch size that the message allows: BatchNorm needs two samples (set drop_last=True), and GRPO a multiple of num_generations. `--set batch_size.min=N` keeps trainctl from going below N.'
    matches: 'ValueError: Expected more than 1 value per channel when training, got input size [1, 64]'
    misses: 'ValueError: Expected input batch_size (32) to match target batch_size (16).'

  - id: option-needs-workers
    cause: user_error
    weight: bug
    match: '(persistent_workers|prefetch_factor|multiprocessing_context).{0,80}(num_workers ?> ?0|multiprocessing)'
    blames: fewer_workers
    summary: The data loader has an option that needs at least one worker.
    hint: Set that option only when the number of workers is above 0.
    matches: 'ValueError: persistent_workers option needs num_workers > 0'
    misses: 'ValueError: num_workers option should be non-negative'

  - id: memory-growth-refused
    cause: user_error
    weight: bug
    match: '(?i)Error: .*(Cannot set memory growth|Memory growth cannot differ|Setting memory limit is required)'
    blames: memory_growth
    summary: The script's GPU set-up does not allow memory growth.
    hint: Set memory growth for all GPUs or none, before any is used.
    matches: 'ValueError: Memory growth cannot differ between GPU devices'
    misses: 'Overriding allow_growth setting because the TF_FORCE_GPU_ALLOW_GROWTH environment variable is set.'

  - id: fp16-weights-under-scaler
    cause: user_error
    weight: bug
    match: "Attempting to unscale FP16 gradients|check_and_unscale\\w*. not implemented"
    blames: precision
    summary: Mixed precision needs the trained weights in fp32, and the script loaded them in 16 bits.
    hint: Load the model without `dtype=torch.float16` or `.half()`, or cast its trainable parameters with `.float()`; or train in bf16 with no GradScaler (`--bf16` in place of `--fp16`).
    matches: ['ValueError: Attempting to unscale FP16 gradients.', "RuntimeError: \"_amp_foreach_non_finite_check_and_unscale_cuda\" not implemented for 'BFloat16'"]
    misses: 'FloatingPointError: Minimum loss scale reached (0.0001).'

  - id: training-diverged
    cause: user_error
    weight: bug
    match: '(?i)^\S*(Error|Exception)\b.*(\bloss\b.{0,40}\b(nan|inf|infinite)\b|\bnan loss|returned nan values|loss scale|had NaN values|is non-finite)|^Loss is (nan|inf), stopping'
    blames: precision
    summary: The loss or its gradients stopped being finite numbers.
    hint: Lower the learning rate, clip the gradients, or train in bf16 or fp32 instead of fp16.
    matches: 'FloatingPointError: Minimum loss scale reached (0.0001).'
    misses: 'step 40 loss nan'

  - id: types-differ
    cause: user_error
    weight: bug
    match: '^RuntimeError: .*(expected scalar type|must have the same dtype|expected .* to have the same dtype|but found Half)'
    blames: precision
    summary: The script mixes tensors of different number types.
    hint: Convert the inputs to the model's type at the line that the traceback shows.
    matches: 'RuntimeError: expected scalar type Half but found Float'
    misses: "RuntimeError: \"LayerNormKernelImpl\" not implemented for 'Half'"

  - id: devices-differ
    cause: user_error
    weight: bug
    match:
      - 'Expected all tensors to be on the same device|Input type \(.*\) and (weight|bias) type|on the same device as the indexed tensor|Placeholder storage has not been allocated|can.t convert \S+ device type tensor|Expected a cuda device|cannot be accessed from Triton|No backend type associated with device type|must be (a )?CUDA|Expected (object|tensor) .*(backend|device|cuda)|Expected .* device type|must (be|have) .* on (the same )?device|is on (CPU|cpu), (but )?expected'
      - 'Error: .*(?i:must be (on cuda|of type cuda)|requires cuda tensors)'
    blames: cpu_mode
    summary: The script uses tensors that are on different devices.
    hint: Move the model and each input to one device, at the line that the traceback shows.
    matches: 'RuntimeError: Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu!'
    misses: 'RuntimeError: CUDA error: invalid device function'

  - id: parameters-unused
    cause: user_error
    weight: likely
    match: '^(?P<exception>RuntimeError): Expected to have finished reduction in the prior iteration'
    summary: Some trainable parameters got no gradient, and DistributedDataParallel waits for them all.
    hint: Freeze them, or pass `find_unused_parameters=True` (for Trainer, `--ddp_find_unused_parameters true`).
    matches: 'RuntimeError: Expected to have finished reduction in the prior iteration before starting a new one.'
    misses: 'RuntimeError: Expected to mark a variable ready only once.'

  - id: gradient-made-twice
    cause: user_error
    weight: likely
    match: '^(?P<exception>RuntimeError): Expected to mark a variable ready only once'
    blames: recompute
    summary: A parameter got its gradient twice in one step, which DistributedDataParallel does not allow.
    hint: With gradient checkpointing, pass `use_reentrant=False`, and turn `find_unused_parameters` off.
    matches: 'RuntimeError: Expected to mark a variable ready only once.'
    misses: 'RuntimeError: Expected to have finished reduction in the prior iteration before starting a new one.'

  - id: image-tokens-cut
    cause: user_error
    weight: bug
    match: '^(?P<exception>ValueError): (Image|Video) features and (image|video) tokens do not match'
    summary: A sample's text has not as many image tokens as its images need, usually because it was cut short.
    hint: Raise the limit on a sequence's length (max_length, cutoff_len), or make the images smaller.
    matches: 'ValueError: Image features and image tokens do not match: tokens: 100, features 256'
    misses: 'ValueError: Image size does not match'

  - id: shapes-differ
    cause: user_error
    weight: bug
    match:
      - 'shapes cannot be multiplied|size mismatch|The size of tensor a|Sizes of tensors must match|is invalid for input of size|Given groups=\d+, weight|stack expects each tensor|Error\(s\) in loading state_dict'
      - '(?i)Incompatible shapes|Dimensions must be equal|Matrix size-incompatible|shape mismatch|Shape inconsistent|Shapes .* cannot be broadcast|Got invalid dimensions for input|invalid configuration argument'
    summary: Two tensors' shapes do not fit each other.
    hint: Compare the shapes in the message with the model's layers and with the data.
    matches: 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (64x10 and 20x5)'
    misses: 'Output shapes: (64, 10)'

  - id: label-out-of-range
    cause: user_error
    weight: bug
    match: '(?i)(label|target|index|indices|class).{0,80}(outside the valid range|out of (range|bounds)|must be in \[|is not in \[)'
    unless: 'list index|tuple index'
    summary: A label or an index is out of range.
    hint: Compare the labels with the number of classes, and the token ids with the embedding's size.
    matches: ['IndexError: Target 12 is out of bounds.', 'SoftmaxMultiClassObj: label must be in [0, num_class)']
    misses: 'IndexError: list index out of range'

  - id: file-missing
    cause: user_error
    weight: bug
    match:
      - "^(FileNotFoundError|NotADirectoryError|IsADirectoryError|PermissionError|FileExistsError)(:|$)|: can't open file '|NotFoundError: .*(No such file|Failed to find any matching|not found in checkpoint)"
      - "Check failed: .*(No such file|File not found|Could not open|Failed to open|Failed to parse)|^(Couldn't|Cannot) open file|\\[Fatal\\].*(Could not open|doesn't exist|Cannot open)"
    summary: The job could not open a file.
    hint: Check the path and its permissions. Relative paths start from `workdir`, which is the job file's folder unless set.
    matches: ["FileNotFoundError: [Errno 2] No such file or directory: 'data/train.csv'", 'F0101 io.cpp:36] Check failed: fd != -1 (-1 vs. -1) File not found: net.prototxt']
    misses: "KeyError: 'FileNotFoundError: '"

  - id: bad-arguments
    cause: user_error
    weight: bug
    match:
      - ': error: (unrecognized arguments|the following arguments are required|argument \S+: |ambiguous option)|^Error: (No such option|Missing (option|argument)|Invalid value for)|FATAL Flags parsing error|Could not consume arg|are not used by the HfArgumentParser|^ValueError: remaining_argv'
      - "^Could not (override|append to config|find '\\S+/)|is not in struct$|^Cannot find primary config|^Missing mandatory value|Error parsing override"
    blames: [precision, fewer_workers, smaller_batch, cpu_mode]
    summary: The program refused its command line or its configuration.
    hint: Correct the job's command, or the configuration that it names. An option that is spelled right may belong to another version of the program.
    matches: ['train.py: error: unrecognized arguments: --bacth-size 64', "Could not override 'model.depth'."]
    misses: 'ops.cpp:3:1: error: argument list for class template is missing'

  - id: command-line-broken
    cause: user_error
    weight: weak
    match: ': (?P<option>-[\w-]+): (command )?not found$'
    summary: The shell took the option {option} for a command.
    hint: End the line above it with a backslash, with no space or comment after that. Then `trainctl retry {job}`.
    matches: 'train.sh: line 4: --epochs: command not found'
    misses: 'train.sh: line 4: pyhton: command not found'

  - id: gpus-miscounted
    cause: user_error
    weight: likely
    match: '^(\w+\.)*(Runtime|Assertion|NotImplemented|\w*Config\w*)(Error|Exception): .*(?i:number of gpus|num_gpus|gpus.per.node|multi(ple|-)? ?(gpu|cuda devices)|(several|two|enough|many) gpus|device_map|\(gpu\) must be unique)'
    blames: cpu_mode
    summary: The job's settings do not fit the number of its GPUs, or how its model is spread over them.
    hint: The message names the setting. `trainctl retry {job} --set resources.gpus=N` gives the job another number of GPUs.
    matches: 'AssertionError: Cannot run DDP if the batch size is smaller than the number of GPUs'
    misses: 'RuntimeError: No CUDA GPUs are available'

  - id: script-needs-gpu
    cause: unknown
    weight: weak
    match: '^(?:\w+\.)*(?P<exception>\w*(?:Error|Exception)): .*\b(?i:gpus?|cuda|nccl)\b'
    unless: '^(Name|Key|Index|Attribute|Syntax|Type|Value)Error|InvalidArgument|ChildFailedError|CalledProcessError|(?i:tensor\b|expected|per.gpu|device string|INVALID_VALUE)'
    blames: cpu_mode
    summary: The job raised {exception} over its use of the GPU, in words that trainctl does not know.
    hint: See the line that the traceback shows. To run on the CPU, a script must not insist on a GPU.
    matches: 'AssertionError: this model runs on 2 GPUs only'
    misses: 'RuntimeError: CUDA out of memory.'

  - id: no-first-gpu
    cause: user_error
    weight: bug
    match: '^(?P<exception>IndexError): (list|tuple) index out of range'
    context: '(?i)(gpus?|physical_devices|logical_devices|gpu_(list|ids|devices))(\([^\n]*\))?\[0\][^\n]*\n(\s*[~^]+\n)?IndexError'
    blames: cpu_mode
    summary: The script takes the first of a list of GPUs, which is empty when no GPU is in sight, as in CPU mode.
    hint: Loop over the list of GPUs, or guard the line that the traceback shows with `if gpus:`.
    matches:
      - "  File \"t.py\", line 3, in <module>\n    set_memory_growth(physical_devices[0], True)\nIndexError: list index out of range"
      - "  File \"t.py\", line 3, in <module>\n    gpu = tf.config.list_physical_devices('GPU')[0]\n          ~~~^^^\nIndexError: list index out of range"
    misses: "  File \"t.py\", line 3, in <module>\n    use(files[0])\nIndexError: list index out of range"

  - id: list-too-short
    cause: user_error
    weight: bug
    match: '^(?P<exception>IndexError): list index out of range|^ZeroDivisionError'
    context: '(?i)(gpu|cuda|device)[^\n]*\n([~^]+\n)?(IndexError|ZeroDivisionError)'
    blames: cpu_mode
    summary: The script indexed past the end of a list, or divided by zero, perhaps by counting on a GPU.
    hint: See the line that the traceback shows. With no GPU in sight, the list of them is empty.
    matches: "  File \"t.py\", line 3, in <module>\n    use(devices[rank])\nIndexError: list index out of range"
    misses: 'IndexError: Target 12 is out of bounds.'

  - id: script-mistake
    cause: user_error
    weight: bug
    match: '^(?P<exception>(?:Name|Type|Key|Index|Value|Attribute|Syntax|Indentation|UnboundLocal|ZeroDivision|Recursion)Error)(?::|$)'
    unless: 'GetPrototype'  # protobuf prints this as TensorFlow is imported, and goes on.
    summary: The script raised {exception}.
    hint: Running it again would end the same way. Fix the line that the traceback shows, then `trainctl retry {job}`. If the code is known to work, compare the installed versions with its requirements.
    matches: "NameError: name 'modle' is not defined"
    misses: "Traceback (most recent call last):\n  File \"t.py\", line 9, in <module>\n    ValueError: int = 3"

  - id: script-exception
    cause: user_error
    weight: likely
    match: '^(?:\w+\.)*(?P<exception>(?:Runtime|Assertion|NotImplemented|OS|IO|Unicode\w+|InvalidArgument|FloatingPoint|Config\w+)Error|Exception)(?::|$| \()'
    unless: 'DataLoader worker|Caught \w+ in|exited unexpectedly|no longer alive|Engine core initialization failed|See root cause above'
    summary: The script raised {exception}.
    hint: Running it again would probably end the same way. Fix the line that the traceback shows, then `trainctl retry {job}`.
    matches: 'RuntimeError: element 0 of tensors does not require grad and does not have a grad_fn'
    misses: 'RuntimeError: Pin memory thread exited unexpectedly'

  - id: other-exception
    cause: user_error
    weight: weak
    match:
      - '^(?:\w+\.)*(?P<exception>[A-Z]\w*(?:Error|Exception))(?::|$|\()'
      - '^(?P<exception>\w+\.error|StopIteration|[\w.]*(?:EnforceNotMet|NotFound|Failed|Exhausted))(?::|$)'
    unless: 'ChildFailedError|CalledProcessError|DeadKernelError|ProcessExitedException|DataLoader worker|exited unexpectedly|no longer alive|Engine core initialization failed|See root cause above|EngineDeadError|^EOFError$|Actor\w*Error|WorkerCrashedError|Graph execution error:$|(Internal|Unknown|Aborted|Unavailable)Error|INTERNAL|UNKNOWN|UNIMPLEMENTED'
    summary: The script ended with {exception}.
    hint: The traceback in the log shows where.
    matches: 'json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)'
    misses: "subprocess.CalledProcessError: Command '['python', 'train.py']' returned non-zero exit status 1."

  - id: framework-check-failed
    cause: user_error
    weight: weak
    match: '\[LightGBM\] \[Fatal\]|\w+_layers?\.cpp:\d+\] Check failed|(blob|net|solver|insert_splits|upgrade_proto)\.cpp:\d+\] (Check failed|Unknown|Cannot copy)|Check failed: registry\.count|in the \[\w+\]-layer|cfg-file|parser\.c:\d+: \w+: Assertion|Wrong annotation'
    summary: The framework refused the model's definition or its data.
    hint: The message names the check that failed.
    matches: 'F0101 12:00:00.000 1 base_conv_layer.cpp:122] Check failed: channels_ % group_ == 0 (1 vs. 0)'
    misses: 'F0101 12:00:00.000 1 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)  out of memory'

  - id: input-refused
    cause: user_error
    weight: faint
    anywhere: true
    match:
      - '^(?i:usage):( |$)'
      - 'op_kernel\.cc:\d+\].*(Invalid argument|INVALID_ARGUMENT|Not found|NOT_FOUND|Failed precondition|FAILED_PRECONDITION|Data loss|DATA_LOSS)'
      - '(?i)^\W*(\S+: )?(fatal|error)\b.{0,100}(invalid|missing|must be|expected|no such file|does(n.t| not) exist|not found|unknown (option|argument|parameter|key|layer|type)|is required|is empty|out of range|\bpars(e|ing) (\w+ ){0,2}config)'
      - '^Error in \S+\(.*\) ?:|luajit: \S+:\d+: |^Execution halted|Minimum loss scale'
    summary: The program refused its arguments or its input.
    hint: The line names what is wrong.
    matches: ["Usage: train [options] DATA", 'Error: the file train.csv does not exist']
    misses: 'Memory usage: 2 GB'
