# Wordings that no rule above knows, told by what they speak of: a subject and a kind of trouble in one line.
# They count for less than a known message, and never against an exception that only a bug raises.
rules:
  - id: some-number-format-unsupported
    cause: precision_unsupported
    weight: likely
    match: '(?i)bf16|bfloat16|fp16|float16|half.precision|tf32|tensorfloat|float8|\bfp8 |for fp8|fp8 is|mixed.precision'
    also: '(?i)unsupported|not (be |yet )?(supported|implemented|available)|n.t support|not support|requires?\b|required|only (be )?(supported|available|used)'
    routine: true
    survivable: true
    unless: &plain-bug '^(Name|Key|Index|Attribute|Syntax|Import|ModuleNotFound|FileNotFound)Error|ScalarType|check_and_unscale|dtypes match|fp32 parameters|unsupported operand|unexpected keyword|: error: (argument|unrecognized)'
    summary: The device does not support the number format that the job uses.
    hint: Train in fp16 or fp32.
    matches: 'AssertionError: Device compute capability 8.9 or higher required for FP8 execution.'
    misses: 'TypeError: Got unsupported ScalarType BFloat16'

  - id: some-gpu-unsupported
    cause: gpu_unsupported
    weight: likely
    match: '(?i)capability|architecture|\bsm_\d\d.? is|target sm_|gfx\d\d\d\w? is|(this|your|current) (gpu|device)|ampere|hopper|turing'
    also:
      - '(?i)unsupported|not (be |yet )?(supported|compatible|implemented)|incompatible|mismatch|n.t support|not support|requires?\b|required|or (higher|newer|above|later)|at least|minimum|too old|needs .{0,40}(gpu|capability)'
      - '(?i)gpu|cuda|device|sm_?\d|gfx|compute'
    routine: true
    survivable: true
    unless: *plain-bug
    useless: op_fallback
    summary: The framework or one of its kernels does not support this GPU.
    hint: Install a build that supports this GPU's architecture, or turn off the feature that needs a newer one.
    matches: 'ValueError: This quantization method is not supported for the current GPU. Minimum capability: 80.'
    misses: 'ValueError: Unsupported architecture: resnet51'

  - id: some-feature-unsupported
    cause: gpu_unsupported
    weight: likely
    match: '^(\w+\.)*(Runtime|Assertion|NotImplemented)Error: .*\b(?:Metal|(?i:mps|xpu|rocm|sm ?_?\d\d+x?|(blackwell|hopper|ampere|turing|volta) (gpus?|arch\w+|and|or)|gpu architectures))\b'
    also: '(?i)unsupported|not (be |yet |currently )?(support|implement|compatible)|n.t support|only support|supports? only'
    survivable: true
    useless: op_fallback
    summary: The framework or one of its kernels does not support an operation on this kind of GPU.
    hint: Turn off the feature that the message names, or install a build that supports this GPU.
    matches: ['RuntimeError: Deterministic algorithm is not supported for bprop thd on SM8X and SM12X GPUs', 'RuntimeError: Unsupported padding mode MPS']
    misses: ['RuntimeError: Tensor is not on the MPS device.', 'AssertionError: Unsupported environment: Hopper-v5']

  - id: some-oom
    cause: gpu_oom
    weight: likely
    match: '^(RuntimeError|Exception): (\S+ ){0,3}OOM '
    unless: '(?i)kill|host|cpu|died'
    survivable: true
    summary: The GPU ran out of memory.
    hint: '{memory_advice}'
    matches: 'RuntimeError: OOM in three steps in a row'
    misses: 'RuntimeError: no ROOM for this label'

  - id: some-gpu-memory-short
    cause: gpu_oom
    weight: likely
    match: &allocation '(?i)alloc|memory|\bvram\b'
    also:
      - &short '(?i)(alloc\w*|memory).{0,20}(fail|exhausted|exceeded|insufficient)|alloc(ation)? error|outofmemory|(fail\w*|unable|cannot|can.t|could ?n.t|could not|error)\W+(\w+\W+){0,2}\w{0,4}alloc|(insufficient|not enough|out of|exceeds?|too little|no more)\W+(\w+\W+){0,3}(memory|vram)'
      - '(?i)gpu|cuda|\bcu(blas|dnn|rand|fft|solver|sparse|mem)|\bhip|device|vram|opencl|memory object|\bhbm|\bxpu|tensorrt|\bdml'
    unless: *plain-bug
    survivable: true
    summary: The GPU ran out of memory.
    hint: '{memory_advice}'
    matches: ['CURANDError: CURAND_STATUS_ALLOCATION_FAILED', 'Cannot malloc 49 MB GPU memory.']
    misses: 'GPU memory allocated: 2.1 GB'

  - id: some-memory-short
    cause: host_oom
    weight: likely
    match: *allocation
    also: *short
    unless: '^(Name|Key|Index|Attribute|Syntax|Import|ModuleNotFound|FileNotFound)Error|(?i:corrupt|alloc\(\): |for object 0x|resource.exhausted|shared memory|job allocation|allocate resources)'
    survivable: true
    summary: The job asked for more main memory than it could get.
    hint: '{memory_advice}'
    matches: 'RuntimeError: could not allocate a buffer for 80000000 rows'
    misses: 'srun: error: Unable to allocate resources: Invalid partition name specified'

  - id: resource-exhausted
    cause: gpu_oom
    weight: weak
    anywhere: true
    match: '(?i)resource.?exhausted|ran out of memory'
    unless: '(?i)not a failure|skipping|quota|message larger|too many|writing|\.tempstate|checkpoint file'
    summary: The GPU ran out of memory.
    hint: '{memory_advice}'
    matches: 'W op_kernel.cc:1680] Resource exhausted: failed to allocate memory'
    misses: 'WARNING: ran out of memory, skipping batch'

  - id: some-gpu-part-missing
    cause: gpu_unavailable
    weight: likely
    match: '(?i)cuda|cudnn|cublas|nvidia|nvml|nvrtc|rocm|opencl| gpu|gpu |gpus|nvcuda| xpu'
    also: '(?i)not (been |correctly )?(found|available|installed|enabled|configured|detected|loaded|present|compiled|built|set up)|(fail\w*|unable|cannot|can.t|could ?n.t|could not) (to )?(load|dlopen|find (any|a |lib)|detect|init|open (lib|shared))|\bno \w* ?(gpu|cuda|device|platform)|(compiled?|build|built) with|without (gpu|cuda)|support is disabled|initialization error'
    routine: true
    unless: 'what\(\): +CUDA error|^(Name|Key|Index|Attribute|Syntax|ModuleNotFound|FileNotFound)Error|(?i:failed call to cuInit|dlerror|falling back|using (the )?cpu|No CUDA runtime is found|Unable to register|No module named|extension|toolkit|apex|pip3? install|\. Install `|_cuda is|cannot import name|will not be used|nvcc|cmake|TensorRT|DSA)'
    survivable: true
    useless: library_path
    summary: The job needs a GPU, or a library for one, that is not usable here.
    hint: Check nvidia-smi, and that the framework's GPU build and its CUDA libraries are installed.
    matches: ['MXNetError: Please compile with CUDA enabled', 'PreconditionNotMetError: The dynamic library (cudnn64_7.dll) is not configured correctly.']
    misses: "ModuleNotFoundError: No module named 'cuda_ext'"

  - id: gpu-other-error
    cause: gpu_fault
    weight: likely
    match:
      - '(?i)\b(cuda|hip|cudnn|cublas|cusolver|miopen)( runtime| driver)? (error|failure)\b|(CUBLAS|CUDNN|CURAND|CUSPARSE)_STATUS_(EXECUTION_FAILED|INTERNAL_ERROR|MAPPING_ERROR|LAUNCH_FAILURE)'
      - 'miopenStatus(Internal|Unknown)Error|CUDA_ERROR_UNKNOWN|cudaErrorUnknown|== cudaSuccess \(|Native API failed|CL_OUT_OF_RESOURCES|Triton Error \[(CUDA|HIP)\]'
      - '(cuFFT|[Cc]u[Rr][Aa][Nn][Dd]|cuDNN Frontend|cuSPARSE|CUTLASS|rocBLAS|MUSA|XPU|NPU function) [Ee]rror|cublasLt ran into an error|^Error .* at line \d+ in file \S+csrc|mha_graph\S*execute|ACL stream synchronize failed|AcceleratorError: |The Inner error is reported as above|\bNPU error'
      - '(RuntimeError|InternalError|Status): +(INTERNAL|UNKNOWN): .*(CUDA|GPU|cuda|gpu|ROCM|[Aa]utotun|hlo verifier|stream|kernel)'
      - 'PhysX error: .*(GPU|\bcu[A-Z]\w+).*fail|(?i:\b(cuda|hip|gpu) kernel (launch )?fail)|INTERNAL ASSERT FAILED at \S*(CUDA|HIP)\w*Allocator'
    unless: 'failed call to cuInit|NCCL|nccl|invalid configuration argument|STATUS_INVALID_VALUE'
    summary: A GPU library reported an error.
    hint: After `trainctl retry {job} --set env.CUDA_LAUNCH_BLOCKING=1 --resume` the traceback shows the operation. On the CPU, a mistake in shapes or indices gives a clearer message.
    matches:
      - 'RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED'
      - 'RuntimeError: cuFFT error: CUFFT_EXEC_FAILED'
      - '[Error] [omni.physx.plugin] PhysX error: GPU solverKernel fail to launch!!'
    misses: 'E cuda_driver.cc:351] failed call to cuInit: CUDA_ERROR_UNKNOWN: unknown error'

  - id: gpu-trouble-in-a-warning
    cause: gpu_unsupported
    weight: weak
    anywhere: true
    match: 'CUDA_ERROR_(INVALID_PTX|UNSUPPORTED_PTX_VERSION|NO_BINARY_FOR_GPU)|is not compatible with the current PyTorch installation|no kernel image is available|Cuda failure .{0,6}named symbol not found'
    useless: op_fallback
    summary: The framework has no code for this GPU.
    hint: Install a build of the framework that supports this GPU's architecture; https://pytorch.org/get-started/locally has the command.
    matches: "W runtime.cc:40] 'cuModuleLoadData' failed with 'CUDA_ERROR_INVALID_PTX'\nInternalError: cannot run Mul"
    misses: "W runtime.cc:40] 'cuModuleLoadData' failed with 'CUDA_ERROR_INVALID_PTX'\nKeyError: 'lr'"

  - id: gpu-fault-in-a-warning
    cause: gpu_fault
    weight: weak
    anywhere: true
    match: 'CUDA error: (an illegal (memory access|instruction) was encountered|unspecified launch failure)'
    summary: The GPU reported a fault while running the job.
    hint: If it happens on other machines too, suspect a custom kernel or the framework; if only here, the driver or the card (see dmesg for Xid lines).
    matches: '[W102 03:04:05 CUDAGuardImpl.h:119] Warning: CUDA error: an illegal memory access was encountered'
    misses: "Warning: CUDA error: an illegal memory access was encountered\nKeyError: 'lr'"

  - id: memory-trouble-in-a-warning
    cause: host_oom
    weight: weak
    anywhere: true
    survivable: true
    match: 'std::bad_alloc|bad allocation|Cannot allocate memory'
    summary: The job asked for more main memory than it could get.
    hint: '{memory_advice}'
    matches: '[LightGBM] [Warning] std::bad_alloc'
    misses: "[LightGBM] [Warning] std::bad_alloc\nKeyError: 'label'"

  - id: pytorch-internal-error
    cause: crash
    weight: likely
    match: 'INTERNAL ASSERT FAILED at '
    summary: PyTorch failed one of its own checks.
    hint: Try another version, as with `pip install -U torch`. An empty or malformed tensor can cause it too; see the line that the traceback shows.
    matches: 'RuntimeError: n >= 0 INTERNAL ASSERT FAILED at "../aten/src/ATen/Ops.h":39, please report a bug to PyTorch.'
    misses: 'RuntimeError: n > 0 INTERNAL ASSERT FAILED at "../aten/src/ATen/native/mps/Ops.mm":39, please report a bug to PyTorch.'

  - id: compile-failed
    cause: build
    weight: bug
    # The compiler's own exception follows on the next line.
    match: '^(\w+\.)*\w*(Error|Exception|Failed|Unsupported|LimitHit)(:|$)'
    context: '(?m)^torch\._(dynamo|inductor)\.exc\.(BackendCompilerFailed|InductorError|LoweringException|InternalTorchDynamoError|Unsupported|FailOnRecompileLimitHit)\b'
    summary: torch.compile could not compile the model.
    hint: Leave that part of the model uncompiled, or try `pip install -U torch`.
    workaround:
      set: {TORCHDYNAMO_DISABLE: 1}
      note: Without torch.compile it rounds differently, and may be slower and need more memory.
    matches:
      - "torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:\nKeyError: 'buf3'"
      - 'torch._dynamo.exc.Unsupported: Data-dependent branching'
    misses:
      - "torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:\ntorch.OutOfMemoryError: CUDA out of memory."
      - 'torch._dynamo.exc.TorchRuntimeError: a and b must have same reduction dim'

  - id: triton-compile-failed
    cause: build
    weight: bug
    match: '^(triton\.[\w.]+\.(CompilationError|UnsupportedLanguageConstruct)|ray\.exceptions\.RayTaskError\(CompilationError\))'
    summary: Triton could not compile a kernel.
    hint: If the kernel is a library's, install the Triton that it and this PyTorch were made for; `pip check` may show which.
    matches: 'triton.compiler.errors.CompilationError: at 12:8:'
    misses: 'triton.runtime.errors.OutOfResources: out of resource: threads, Required: 2048, Hardware limit: 1024.'

  - id: some-ranks-lost-contact
    cause: comm_failure
    weight: weak
    match: '(?i)nccl|gloo|\bmpi[_ ]|mpirun|\brank\w|\brank |peer|collective|all.?reduce|all.?gather|ring.?reduce|barrier|tracker|rendezvous|c10d|tcpstore|coordinat|heartbeat|process.?group|grpc|horovod|raylet|kvstore|van\.cc|workers? |tcp (send|rec)|tcp_utils|ssh: |ssh_'
    also: '(?i)time.?out|timed out|connection|connect |socket|unavailable|disconnect|unreachable|broken pipe|lost |deadline|missed|no route|bind|hangup'
    routine: true
    unless: '^(Name|Key|Index|Attribute|Syntax|Import|ModuleNotFound|FileNotFound|Type)Error|Expected to have finished reduction|unused parameters|already been initialized|has not been initialized'
    summary: The job's processes lost contact with each other.
    hint: Look for a rank that failed or stalled first, and check the network between the nodes.
    matches: ['E ring_reducer.cc:369] Aborting RingReduce with Unavailable: Socket closed', "XGBoostError: [12:58:58] result.cc:78:\n- [tracker.cc:286]: Failed to accept connection."]
    misses: 'Connected rank 3 of 8'

  - id: failure-while-joining-ranks
    cause: comm_failure
    weight: likely
    match: '^(\w+\.)*(Runtime|Timeout|OS|Connection\w*|Unavailable|Aborted|MXNet)Error\b|socket\.gaierror'
    also: '(?i)time.?out|timed out|\bconnect(ion|ing)?\b|\bsocket|unavailable|unreachable|broken pipe|\bhost(name)?\b|an address for|Interrupted system call|Stop_waiting'
    context: '(rendezvous\S*|distributed_c10d|distributed/elastic/utils\S*|_src/distributed|kvstore\w*)\.py", line|/job:(worker|ps|chief)'
    summary: The job's processes could not reach each other.
    hint: Check that the master's address and port are reachable from every node.
    matches: "  File \"torch/distributed/rendezvous.py\", line 177, in _create_c10d_store\nRuntimeError: No route to host"
    misses: 'RuntimeError: No route to host'

  - id: some-transport-failed
    cause: comm_failure
    weight: likely
    match: '^(\w+\.)*(Runtime|OS)Error: .*(?i:\b(gloo|nccl|rccl|hccl|tcpstore|c10d|rendezvous)\b)'
    also: '(?i)(failed to|unable to|could ?n.t|could not) (set up|init|connect|create|join|send|receive|bind)|(init\w*|connection|handshake) failed|aborted|\bclosed\b'
    unless: '(?i)tensor|must|expected|invalid|not (been )?initiali[sz]ed|support|mismatch|nbytes|import|librar|install|Caught \w+ in|NCCL error'
    summary: The job's processes could not set up or keep their connections.
    hint: Look for a rank that failed first. `trainctl retry {job} --set env.NCCL_DEBUG=INFO --resume` shows more.
    matches: 'RuntimeError: Failed to set up the NCCL group with the server'
    misses: 'RuntimeError: ProcessGroupGloo does not support this operation, which failed'

  - id: some-request-failed
    cause: network
    weight: likely
    match: '(?i)time.?out|timed out|connect|network|unreachable|retries|no route|curl returned|dial tcp|download\w* (failed|interrupted|error)|(failed to|unable to|error|could not) download|download(error| incomplete)|retrieval incomplete|request (error|failed) (for|after) \d+|missing, try downloading'
    also: '(?i)https?\b|\burl|download|curl|endpoint|\bs3\b|\bgcs\b|proxy|\bssl|\bdns\b|server|wandb|mlflow|\bhub\b|internet|retrieval|\bftp'
    routine: true
    unless: '^(Name|Key|Index|Attribute|Syntax|Import|ModuleNotFound|Type)Error|(?i:nccl|gloo|c10d|grpc|connecting to|connected|X server|display|retrying|thrown while requesting|retry loop|timeout=\d+[,)] *$)'
    survivable: true
    summary: A download or a request failed on the network.
    hint: Check the connection, or fetch the data before the job starts.
    matches: ['UnknownError: Unable to connect to endpoint', 'wandb: ERROR Run initialization has timed out after 90 sec.']
    misses: 'Connecting to https://example.org'

  - id: some-wait-timed-out
    cause: hang
    weight: weak
    match: '^(\w+\.)*(RayTaskError\()?\w*Timeout(Error|Exception|Expired)?\)?(:|$)|Watchdog timeout|^RuntimeError: .*(?i:deadlock detected|timed out (after|waiting))'
    summary: The job gave up waiting for one of its own parts.
    hint: Look for a worker that stalled or failed first. If it was only slow, raise that timeout, then `trainctl retry {job}`.
    matches: ['ray.exceptions.RayTaskError(TimeoutError): ray::Worker.generate() (pid=12)', 'asyncio.exceptions.TimeoutError']
    misses: "KeyError: 'reward'\nTimeoutError"

  - id: some-write-fell-short
    cause: disk_full
    weight: likely
    match: '(?i)write (was )?incomplete|incomplete write|short write|write error|file write failed|error writing|failed to write|disk (is )?full|out of disk|no (more |free )?space|(disk|storage|file ?system) quota|unable to extend file|basic_ios::clear: iostream|write\(\): fd \d+ failed'
    routine: true
    unless: '^(Name|Key|Index|Attribute|Syntax|Import|ModuleNotFound|Type|FileNotFound|Permission)Error|(?i:broken pipe|socket|permission|no such file|read-only|\bapi\b|rate limit)'
    summary: A write fell short, which nearly always means that the disk or the quota is full.
    hint: Check `df -h` and your quota, free some space, then `trainctl retry {job}`.
    matches: 'Check failed: std::fwrite(ptr, 1, size, fp_) == size FileStream.Write incomplete'
    misses: 'cat: write error: Broken pipe'

  - id: failure-while-compiling
    cause: build
    weight: bug
    match: '^(\w+\.)*(Runtime|OS|CalledProcess|FileNotFound|Assertion|Index|Value|Compile|Link|Distutils\w+)Error\b|^Exception: '
    context: '(cpp_extension|build_ext|op_builder/\w+|extension_utils|cmodule|runtime/build|ccompiler|cuda/compiler)\.py", line'
    summary: The job failed while it was building native code.
    hint: Check that the compiler and the CUDA toolkit are installed, and fit the framework's version.
    matches: "  File \"torch/utils/cpp_extension.py\", line 283, in check\n    run(['which', 'c++'])\nsubprocess.CalledProcessError: Command '['which', 'c++']' returned non-zero exit status 1."
    misses: "subprocess.CalledProcessError: Command '['which', 'c++']' returned non-zero exit status 1."

  - id: some-build-failed
    cause: build
    weight: weak
    match: '(?i)compil(e|er|ation|ing)|linker|toolchain|nvcc|hipcc|cmake|xcrun|bazel|cargo|rustc|building|jit.load'
    also: '(?i)\berror\b|fail|not found|unable to|cannot|can.t find|could not'
    unless: '^(Name|Key|Index|Attribute|Syntax|Type|Value)Error|(?i:compile with|you must compile|xla)'
    summary: A build failed.
    hint: The first error above this line is the one to fix.
    matches: 'xcrun: error: unable to find utility "metal", not a developer tool or in PATH'
    misses: 'RuntimeError: You must compile your model before using it.'

  - id: failure-while-importing
    cause: environment
    weight: bug
    match: '^(\w+\.)*(Attribute|Type|Runtime|OS|Windows|Syntax|System|Value|Name|Key|Assertion|NotFound|AlreadyExists)Error\b'
    # The last frame is the top level of an installed package, or the loading of a native library.
    context: '((site|dist)-packages[^\n]*(, in <module>|", line \d+)|(ctypes\S*|load_library\.py)", line \d+, in \w+)\n([^\n]*\n)?([~^]+\n)?(\w+\.)*\w+Error\b'
    summary: An installed package failed while it was being imported.
    hint: Its version probably does not fit this Python or another package; `pip check` may show which.
    matches: "  File \"/env/site-packages/peft/tuners.py\", line 20, in <module>\n    Cache = transformers.Cache\nAttributeError: no attribute Cache"
    misses: "  File \"train.py\", line 20, in <module>\n    net.fc3\nAttributeError: no attribute fc3"

  - id: some-version-wrong
    cause: environment
    weight: bug
    match: '^(?:\w+\.)*(?P<exception>(?:Value|Runtime|Assertion|OS|NotImplemented|Lookup|Type)Error|\w*Exception): '
    also: '(?i)(current|installed|your|this|latest|newer|older) (\S+ )?version|(incorrect|wrong|unsupported|incompatible) (transformers?|(py)?torch|cuda|python|library|package) version|((py)?torch|python|transformers|tensordict|vllm|sglang|triton|cuda)[ .]versions? (\S+ )?(>=?|must be|require\w*|is not supported|exceeds|\d)|use ((py)?torch|python) \d|\d or (newer|higher|greater|later)\b.{0,40}install|update your install|it is installed|outdated version|version is unsupported|(not available|unavailable) in this \w+ build|triton.{0,60} not available|version (of \S+ (you|is|that)|is too|too (old|low|new))|(upgrade|upgrading|downgrade|reinstall)(ing)? |(be|not|have) installed|(need to|please|must|\.) install|have \S+ installed|(has been|was) (removed|moved|renamed) in (v|version )?\d|extension \S+ module is not found|pip3? install|(requires?|needs?) (an? )?\W?[a-z][\w.-]+\W? ?(version )?(>=?|==|<) ?v?\d+\.\d|(flash.?att\w+ ?\d?|xformers|apex|triton|deepspeed|bitsandbytes( \S+){0,2}|torch.distributed) is not available|Direct module loading failed|infer_schema\(func\)|no_sync context manager is incompatible'
    summary: A library says that a package is missing, or not in a version that fits.
    hint: Install or upgrade what the message names, with `pip install -U PACKAGE`, then `trainctl retry {job}`.
    matches: ['NotImplementedError: This model is not supported in your current version of the library.', 'ValueError: Polars needs to be installed to return its data frames.']
    misses: 'ValueError: The config must have a version'

  - id: resource-not-installed
    cause: environment
    weight: bug
    match:
      - "^Resource \\S+ not found|Can't find model '\\w+_(sm|md|lg|trf)'|UnicodeEncodeError: '(charmap|ascii|gbk|latin-1|cp\\d+)' codec|execl failed: |gladLoadGL error|Cannot initialize a EGL device display|\\[Errno 30\\] Read-only file system"
      - "OpenGL platform library has not been loaded|ErrorIncompatibleDriver|audioread\\.exceptions\\.NoBackendError|Rebuild the library with Windows, GTK|ValueError: Key backend: 'module://"
    summary: The machine lacks something that the job counts on, such as a library's data, a display or a folder to write to.
    hint: The message names it. NLTK's data comes with `python -m nltk.downloader NAME`, and spaCy's with `python -m spacy download NAME`. PYTHONUTF8=1 mends an encoding. Without a display, try `trainctl retry {job} --set env.MUJOCO_GL=egl --resume`.
    matches: "LookupError:\n****\n  Resource punkt not found."
    misses: 'LookupError: unknown encoding: abc'

  - id: some-part-not-installed
    cause: environment
    weight: likely
    match:
      - '(?i)(fail\w*|unable|cannot|can.t|could ?n.t|could not) (to )?(load|import|locate|find|open|initialize|connect to) (\S+ ){0,3}(librar(y|ies)|plugin|module|dll|package|executable|backend|display|X server)\b'
      - '(?i)is not installed|(library|executable|binary) (was |is )?not found|please (re)?install|pip3? install|must be installed|version mismatch|incompatible version|versions? (is|are) incompatible|requires python|different version of|(compiled|built) (with|by|against|for) (an? |one |another )?(older |newer )?version|headers are \S+ library is|(extensions?|bindings?|plugins?) (was|were|is|are)( not|n.t) (detected|found|built|available)|JAVA_HOME|Java gateway process exited|WinError (126|127|193)|\[Error 126\]'
    also: '(?i)error|fatal|fail|exception|cannot|can.t|could ?n.t|could not|unable|version|headers are'
    unless: '^(Name|Key|Index|Syntax)Error|find a module script|(?i:dlerror|notice|upgrade pip)'
    survivable: true
    summary: Something that the job needs is not installed, or not in a version that fits.
    hint: Install what the message names, in the environment that the job is submitted from.
    matches: 'qt.qpa.plugin: Could not load the Qt platform plugin "xcb" in "" even though it was found.'
    misses: 'Could not load the checkpoint; starting afresh'
