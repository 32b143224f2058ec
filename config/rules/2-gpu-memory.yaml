# GPU memory: who took it, and whether there was enough. The message's numbers may turn a gpu_oom into gpu_busy.
rules:
  - id: gpu-exclusive
    cause: gpu_busy
    match:
      - 'busy or unavailable|cudaErrorDevicesUnavailable|CUDA_ERROR_DEVICE_UNAVAILABLE|exclusive-thread device already in use'
      - 'Free memory on device .* is less than desired|GPUs? (are|is) (all )?(occupied|in use by)|None of the GPUs are available|due to sharing the GPU'
      - 'TPU is already in use|GPUs may be occupied by other'
    useless: smaller_batch
    summary: Another process is using the GPU.
    hint: See who holds it with nvidia-smi, and wait for them or choose another card with CUDA_VISIBLE_DEVICES.
    matches:
      - 'RuntimeError: CUDA error: all CUDA-capable devices are busy or unavailable'
      - 'RuntimeError: The TPU is already in use by process with pid 7.'
    misses: 'RuntimeError: CUDA error: no CUDA-capable device is detected'

  - id: gpu-shared-while-measured
    cause: gpu_busy
    match: 'Error in memory profiling\.'
    summary: Another process changed its use of the GPU while vLLM measured the free memory.
    hint: Give vLLM a GPU of its own, as with `trainctl retry {job} --set resources.gpus=2`, or start it when the others have loaded.
    matches: 'AssertionError: Error in memory profiling. Initial free memory 20.1 GiB, current free memory 21.0 GiB.'
    misses: 'Memory profiling takes 2.10 seconds'

  - id: gpu-full-at-start
    cause: gpu_busy
    match:
      - '(cuDevicePrimaryCtxRetain|cuCtxCreate|cuInit\b|cudaSetDevice|cudaMemGetInfo|cudaGetDeviceCount|CUDA runtime implicit initialization).*(OUT_OF_MEMORY|out of memory)'
    anywhere: true
    survivable: true
    summary: The GPU was too full for the job even to start on it.
    hint: See who holds it with nvidia-smi, and wait for them or choose another card with CUDA_VISIBLE_DEVICES.
    matches: 'InternalError: CUDA runtime implicit initialization on GPU:0 failed. Status: out of memory'
    misses: 'RuntimeError: CUDA error: out of memory'

  - id: gpu-nearly-full-at-start
    cause: gpu_busy
    match: '(CUDA|cuda runtime) error.{0,10}out of memory|OOM when allocating tensor|Dst tensor is not initialized|Failed to create session|(?i:(could not|failed to) create cu(dnn|blas) handle)'
    context: 'with [1-5]?\d\d? MB memory|[fF]ree ?[mM]emory: [1-5]?\d\d?\.\d+MiB|_cuda_setDevice|_cuda_init\(|cudaMemGetInfo'
    survivable: true
    summary: Little of the GPU's memory was free when the job started.
    hint: See who holds it with nvidia-smi, and wait for them or choose another card with CUDA_VISIBLE_DEVICES.
    matches: "I gpu_device.cc:1510] Created device /device:GPU:0 with 118 MB memory\nResourceExhaustedError: OOM when allocating tensor with shape[8]"
    misses: "I gpu_device.cc:1510] Created device /device:GPU:0 with 10118 MB memory\nResourceExhaustedError: OOM when allocating tensor with shape[8]"

  - id: cudnn-version-mismatch
    cause: environment
    match: 'Loaded runtime CuDNN library: .* but source was compiled with|cuDNN version (incompatibility|mismatch)|CUDNN_STATUS_(SUBLIBRARY_)?VERSION_MISMATCH|CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED'
    blames: library_path
    summary: The cuDNN that was loaded is not the version that the framework was built for.
    hint: A system's cuDNN on LD_LIBRARY_PATH usually hides the framework's own; try `trainctl retry {job} --set env.LD_LIBRARY_PATH= --resume`. Otherwise install the version that the message names.
    workaround: {unset: LD_LIBRARY_PATH, keeps_result: true}
    matches: "E cuda_dnn.cc:359] Loaded runtime CuDNN library: 8.0.5 but source was compiled with: 8.1.0.\nUnknownError: Failed to get convolution algorithm."
    misses: 'I cuda_dnn.cc:369] Loaded cuDNN version 8100'

  - id: library-handle
    cause: gpu_reservation
    match:
      - '(?i)(could not|failed to|unable to) (create|initialize|make) (cudnn|cublas|cusolver|cufft|cusparse|miopen|rocblas)'
      - 'cusolverDnCreate|solverDnCreate|sparseCreate\(|(?i:failed to get convolution algorithm|Blas \w+ launch failed|fail to find the dnn implementation)'
      - 'DNN library (initialization failed|is not found)|(?i:attempting to perform BLAS operation using StreamExecutor without BLAS)|No BLAS support for stream|Failed to initialize BLAS support|Failed to load in-memory CUBIN.*OUT_OF_MEMORY'
      - 'GetConvolveAlgorithms|GetBlasGemmAlgorithms|cuSolver internal error|cuDNN launch failure|(CUDNN|CUBLAS)_STATUS_\w+.*device_context\.cc|Failed to create session|No algorithm worked'
    unless: 'when calling `'
    summary: The framework reserved the whole GPU at start, and a CUDA library then found no room.
    hint: Have the framework take GPU memory as it needs it. If that is already so, check that nothing else holds the card, and that the driver and cuDNN are new enough for the framework.
    matches: 'E cuda_dnn.cc:385] could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR'
    misses: 'RuntimeError: cusolver error: CUSOLVER_STATUS_INTERNAL_ERROR, when calling `cusolverDnCreate(handle)`'

  - id: reservation-refused
    cause: gpu_reservation
    weight: weak
    anywhere: true
    survivable: true
    match: '(?i)failed to allocate [\d.]+ ?[KMG]i?B? \(\d+ ?(bytes|B)\) from device'
    summary: The framework tried to reserve the whole GPU at start, and was refused.
    hint: Have the framework take GPU memory as it needs it, and check that nothing else holds the card.
    matches: 'E cuda_driver.cc:936] failed to allocate 7.41G (7960118784 bytes) from device: CUDA_ERROR_OUT_OF_MEMORY'
    misses: "failed to allocate 7.41G (7960118784 bytes) from device: CUDA_ERROR_OUT_OF_MEMORY\nNameError: name 'modle' is not defined"

  - id: host-allocator-in-gpu-words
    cause: host_oom
    match:
      - 'OOM when allocating tensor.*(device:CPU|by allocator (cpu|mklcpu|\w+_host))'
      - '(?i)(could not allocate|failed to alloc\w*) .{0,30}(pinned host memory|bytes on host)|cudaHostAlloc.*(fail|out of memory)|cudaMallocHost.*(fail|out of memory)'
      # XLA's CPU client; its GPU allocator says "while trying to allocate".
      - 'Out of memory allocating \d+ bytes\.?$'
      - 'HOST_ALLOCATION_FAILED|Failed to CUDA host alloc|NCCL WARN Failed to malloc'
    survivable: true
    summary: The job asked for more main memory than it could get.
    hint: '{memory_advice}'
    matches:
      - 'ResourceExhaustedError: OOM when allocating tensor with shape[64,512] and type float on /device:CPU:0 by allocator cpu'
      - 'jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED: Out of memory allocating 4294967296 bytes.'
    misses: 'OutOfMemoryError: Out of memory allocating 4,096,000 bytes (allocated so far: 8,192,000 bytes).'

  - id: exhausted-on-the-cpu
    cause: host_oom
    observed: cpu
    match: '(?i)resource.?exhausted.*(memory|alloc)|ran out of memory|No executable batch size found'
    unless: '(?i)gpu|cuda|\bhip|hbm|not a failure'
    survivable: true
    summary: The job asked for more main memory than it could get.
    hint: '{memory_advice}'
    matches: 'JaxRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1073741824 bytes.'
    misses: 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.'

  - id: exhausted-on-the-gpu
    cause: gpu_oom
    observed: [cuda, mps]
    # An extension passes on the GPU runtime's words, which do not name the device.
    match: '^(RuntimeError|what\(\)): +(\S+: )?out of memory\.?$'
    survivable: true
    summary: The GPU ran out of memory.
    hint: '{memory_advice}'
    matches: 'RuntimeError: out of memory'
    misses: 'ParserError: Error tokenizing data. C error: out of memory'

  - id: out-of-memory-without-nvml
    cause: gpu_oom
    # PyTorch asks NVML who holds the card in order to word its error, and MIG and Jetson refuse the question.
    match:
      - 'NVML_SUCCESS == .*INTERNAL ASSERT FAILED.*CUDACachingAllocator'
      - 'nvmlDeviceGet(NvLink|ComputeRunning)\w* INTERNAL ASSERT FAILED'
    unless: 'nvmlInit|nvmlDeviceGetHandle'
    survivable: true
    summary: The GPU ran out of memory, and PyTorch then failed to ask the driver about it, as it does on MIG and Jetson.
    hint: '{memory_advice} If nvidia-smi fails too, reboot.'
    matches: 'RuntimeError: NVML_SUCCESS == r INTERNAL ASSERT FAILED at "c10/cuda/CUDACachingAllocator.cpp":995, please report a bug to PyTorch.'
    misses: "UserWarning: Can't initialize NVML"

  - id: model-does-not-fit
    cause: gpu_oom
    match:
      - 'Some modules are dispatched on the CPU|trying to offload the whole model to the disk'
      - 'Error: .* does not fit in GPU memory'
    survivable: true
    summary: The model does not fit the GPU.
    hint: Take a smaller model or fewer bits, or a GPU with more memory free; the batch size plays no part.
    matches: 'ValueError: Some modules are dispatched on the CPU or the disk. Make sure you have enough GPU RAM to fit the quantized model.'
    misses: 'Some weights were not initialized from the checkpoint'

  - id: no-room-for-vllm
    cause: gpu_oom
    match:
      - 'No available memory for the cache blocks|larger than the (available KV cache memory|maximum number of tokens that can be stored in KV cache)'
      - 'GiB KV cache is needed'
    survivable: true
    summary: vLLM's share of the GPU leaves too little room for its cache.
    hint: Raise vLLM's `gpu_memory_utilization`, lower its `max_model_len`, or give it a GPU of its own.
    matches: 'ValueError: No available memory for the cache blocks. Try increasing `gpu_memory_utilization` when initializing the engine.'
    misses: 'INFO Available KV cache memory: 9.5 GiB'

  - id: no-room-for-nccl
    cause: gpu_oom
    weight: likely
    anywhere: true
    # The ranks that wait for this one report a broken connection, often before it.
    match: 'NCCL WARN (Cuda failure.{0,12}out of memory|Failed to CUDA [cm]alloc)'
    summary: The GPU had no memory left for NCCL's buffers.
    hint: '{memory_advice}'
    matches: "NCCL WARN Socket recv failed while polling\nalloc.h:9 NCCL WARN Cuda failure 'out of memory'"
    misses: "alloc.h:9 NCCL WARN Cuda failure 'invalid argument'"

  - id: gpu-size-limit
    cause: gpu_oom
    match: 'Error: .*(canUse32BitIndexMath|must fit into 32-bit index math|(less|more) than INT_MAX elements)'
    useless: [allocator, recompute]
    label: a tensor too large for a GPU kernel
    summary: A tensor has more elements than one of PyTorch's GPU kernels can index.
    hint: That tensor must shrink, however much memory is free. Lower the batch size if it is above 1; otherwise use shorter sequences or smaller images.
    matches:
      - 'RuntimeError: input tensor must fit into 32-bit index math'
      - 'RuntimeError: upsample_nearest_nhwc only supports output tensors with less than INT_MAX elements, but got [32, 256, 512, 512]'
    misses: 'RuntimeError: value cannot be converted to type int without overflow'

  - id: pinning-refused
    cause: host_oom
    match: 'Caught \w+ in pin memory thread'
    context: 'CUDA error: out of memory'
    summary: The data loader could not get pinned main memory for a batch.
    hint: Pass `pin_memory=False` to the DataLoader (for Trainer, `--dataloader_pin_memory false`), or use fewer workers.
    matches: "RuntimeError: Caught RuntimeError in pin memory thread for device 0.\nOriginal Traceback (most recent call last):\nRuntimeError: CUDA error: out of memory"
    misses: 'RuntimeError: CUDA error: out of memory'

  - id: out-of-memory-by-name
    cause: gpu_oom
    weight: likely
    # PyTorch's exception, where Ray or a notebook gives its name apart from its message. Python's own is MemoryError.
    match: 'RayTaskError\(OutOfMemoryError\): ray::|^OutOfMemoryError(:?$| +Traceback)'
    survivable: true
    summary: The GPU ran out of memory.
    hint: '{memory_advice}'
    matches: 'ray.exceptions.RayTaskError(OutOfMemoryError): ray::Worker.step() (pid=12)'
    misses: "ray.exceptions.RayTaskError(OutOfMemoryError): ray::Worker.step() (pid=12)\nray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory."

  - id: gpu-out-of-memory
    cause: gpu_oom
    match:
      - '(CUDA|HIP|XPU|NPU|MPS backend) out of memory|(?i:\b(cuda|hip|gpu)\w*( runtime)? (error|failure|failed|exception).{0,160}out.of.memory|(cuda|hip)Malloc\w* (retry )?failed)'
      - 'CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|hipErrorOutOfMemory|(CUBLAS|CUDNN|CUFFT|CUSPARSE|CUSOLVER)_(STATUS_)?ALLOC_FAILED|miopenStatusAllocFailed'
      - 'cudaSuccess \(2 vs\. 0\)|THCudaCheck FAIL.*out of memory|\[CUDA\] out of memory|CL_MEM_OBJECT_ALLOCATION_FAILURE|RESULT_ERROR_OUT_OF_DEVICE_MEMORY|(PI|UR_RESULT)_ERROR_OUT_OF_RESOURCES|LightGBMError: Out of Resources|thrust::\S*bad_alloc|HSA_STATUS_ERROR_OUT_OF_RESOURCES'
      - '(cupy|torch)\S*\.OutOfMemoryError|(?i:out of memory (to allocate|allocating) [\d,]+ bytes \((allocated so far|total))|Out of memory error on GPU|Allocation on device'
      - 'OOM when allocating tensor|Dst tensor is not initialized|ResourceExhaustedError.*failed to allocate memory|Memory allocation error on worker'
      - '(?i)RESOURCE.EXHAUSTED: .{0,80}(Out of memory|Failed to allocate|Ran out of memory|Error allocating device buffer|Attempting to (allocate|reserve))'
      - 'Failed to allocate memory for requested buffer|Available memory of \d+ is smaller than requested|Error allocating \d+ bytes of device memory|rmm::out_of_memory|out_of_memory: CUDA|RMM failure'
      - 'No executable batch size found|Allocation is out of device memory|Could not allocate tensor with \d+ bytes|(?i:not enough (GPU|video|device) memory)'
      - 'out of memory at line \d+ in file|Failed to CUDA [cm]alloc|[Nn]o or negligible GPU memory|increase --mem-fraction-static|no usable batch size found|(handles_\.at|block->expandable_segment_).*INTERNAL ASSERT FAILED.*CachingAllocator'
      - 'Tried to allocate [\d.]+ [KMG]iB[. ]+\(?GPU \d|CUresult error: 2\b|(Prefill|Decode) out of memory'
      - 'Memory_Allocation_Failure\(EL0004\)'
      - 'Error: .{0,40}显存(不足|溢出)'
    survivable: true
    summary: The GPU ran out of memory.
    hint: '{memory_advice}'
    matches:
      - 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.'
      - 'ResourceExhaustedError: OOM when allocating tensor with shape[64,512] and type float on /device:GPU:0 by allocator GPU_0_bfc'
      - 'XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1073741824 bytes.'
      - 'bfc_arena.cc:376 Failed to allocate memory for requested buffer of size 1179648000'
      - 'Check failed: error == cudaSuccess (2 vs. 0)  out of memory'
      - 'Error out of memory at line 12 in file /src/csrc/pythonInterface.cpp'
      - 'Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 23.60 GiB'
    misses: 'Hint: If you want to see a list of allocated tensors when OOM happens, add report_tensor_allocations_upon_oom'

  - id: reservation-then-internal-error
    cause: gpu_reservation
    weight: likely
    match: '^(\w+\.)*(InternalError|UnknownError|ResourceExhaustedError)\b'
    context: 'failed to allocate \S+ \(\d+ ?(bytes|B)\) from device'
    summary: The framework could not reserve the whole GPU at start, and then failed on it.
    hint: Have the framework take GPU memory as it needs it, and check that nothing else holds the card.
    matches: "failed to allocate 7.41G (7960118784 bytes) from device: CUDA_ERROR_OUT_OF_MEMORY\nInternalError: stream did not block host until done"
    misses: "failed to allocate 7.41G (7960118784 bytes) from device: CUDA_ERROR_OUT_OF_MEMORY\nerrors_impl.FailedPreconditionError: Attempting to use uninitialized value w"

  - id: gpu-library-found-no-room
    cause: gpu_oom
    weight: likely
    match:
      - '(?i)unable to find (a valid cuDNN algorithm|an engine to execute this computation)|(CUBLAS|CUDNN)_STATUS_NOT_INITIALIZED|cusolverDnCreate\(handle\)'
      - 'Allocator (\(\w+\) )?ran out of memory trying to allocate|Failed copying input tensor from|Failed to call ThenRnn|Failed to determine best cudnn convolution algorithm'
    unless: 'not a failure'
    summary: A GPU library could not get to work, which nearly always means that memory was short.
    hint: '{memory_advice} If the GPU has room, check that the framework, CUDA and cuDNN versions fit.'
    matches: 'RuntimeError: Unable to find a valid cuDNN algorithm to run convolution'
    misses: 'Allocator (GPU_0_bfc) ran out of memory trying to allocate 2GiB. The caller indicates that this is not a failure'

  - id: allocator-option-unknown
    cause: environment
    match: 'Unrecognized CachingAllocator option|Unrecognized key .* allocator config|invalid low watermark ratio|XLA_CLIENT_MEM_FRACTION is specified together with'
    blames: allocator
    summary: The framework refused an allocator setting in the environment.
    hint: Correct or remove that setting, in PYTORCH_ALLOC_CONF, PYTORCH_CUDA_ALLOC_CONF or the variable that the message names.
    matches: ['RuntimeError: Unrecognized CachingAllocator option: expandable_segments', "ValueError: Unrecognized key 'expandable' in Accelerator allocator config."]
    misses: 'UserWarning: expandable_segments not supported on this platform'
