# A GPU that is missing, too old, or at fault.
rules:
  - id: cuda-library-missing
    cause: gpu_unavailable
    match:
      - 'Library not loaded: ''?(?:\S*/)?(?P<library>lib(?:cuda|cudart|cublas|cudnn|cufft|curand|cusolver|cusparse|cupti|nccl|nvrtc)[\w.]*\.dylib)'
      - '(?P<library>lib(?:cuda|cudart|cublas|cudnn|cufft|curand|cusolver|cusparse|cupti|cufile|cutensor|nccl|nvrtc|nvJitLink|nvToolsExt|nvshmem|nvinfer|nvidia-|amdhip|hipblas|rocblas|MIOpen|rccl|OpenCL)[\w-]*\.so[\d.]*): cannot open shared object'
      - '(?:Unable to load any of \{|Library )(?:\S+, )*(?P<library>libcu\w+\.so\.\d+)(?:, |\}| is not found)'
      - '(?:Could not (?:find|locate|load library)|Error loading) [''"]?(?:\S*\\)?(?P<library>(?:cudart|cudnn|cublas|nvcuda)\w*\.dll)'
      - 'Library (?P<library>cu\w+\.dll) is not found'
      - '(?P<library>libcu\w+\.so)\S* not found in the system path'
    unless: 'dlerror: |paging file|WinError 1455'
    survivable: true
    label: a CUDA library was not found
    summary: The CUDA library {library} could not be loaded.
    hint: Install the CUDA version that has {library} (libcuda itself comes with the NVIDIA driver) and set CUDA_HOME to it, or install the framework's CPU build.
    matches:
      - 'dyld: Library not loaded: @rpath/libcudart.8.0.dylib'
      - 'ImportError: libcublas.so.9.0: cannot open shared object file: No such file or directory'
      - './train: error while loading shared libraries: libcudart.so.8.0: cannot open shared object file: No such file or directory'
    misses:
      - "Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open shared object file"
      - 'ImportError: libcurl.so.4: cannot open shared object file: No such file or directory'

  - id: gpu-driver-unusable
    cause: gpu_unavailable
    match:
      - 'Found no NVIDIA driver|NVIDIA driver on your system is too old|CUDA driver version is insufficient|(?i:driver/library version mismatch)|cudaErrorInsufficientDriver'
      - 'forward compatibility was attempted|unsupported display driver / cuda driver combination|CUDA driver is a stub library|system not yet initialized|couldn.t communicate with the NVIDIA driver'
      - 'CUDA driver initialization failed|CUDA unknown error - this may be due|Unexpected error from cudaGetDeviceCount|NVML Shared Library Not Found|NVMLError_(DriverNotLoaded|LibraryNotFound)|CudaSupportError'
      - 'nvml(Init|DeviceGetHandle)\w*\(.*\) INTERNAL ASSERT FAILED|Failed to initialize NVML: |could not select device driver|nvidia-container-cli: \w+ error|driver can.t be loaded'
    unless: 'failed call to cuInit'
    survivable: true
    useless: library_path
    summary: The GPU's driver is missing, too old for this framework, or out of step with its libraries.
    hint: See what nvidia-smi says. After a driver update, reboot; otherwise update the driver, or install a build of the framework for an older CUDA.
    matches:
      - 'RuntimeError: Found no NVIDIA driver on your system.'
      - 'docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
    misses: 'UserWarning: CUDA initialization: The NVIDIA driver on your system is too old (found version 10010).'

  - id: framework-without-gpu
    cause: gpu_unavailable
    match:
      - '(?i)not (compiled|built|installed) with (CUDA|GPU|XPU|ROCm)|not linked with support for \w+ devices|Cannot use GPU in CPU-only Caffe|(CUDA|GPU) Tree Learner was not enabled'
      - 'Compile with USE_CUDA=1|GPU is not enabled|Cannot use (GPU|CUDAPlace) because you have installed CPU|Cannot initialize CUDA without ATen_cuda|module .torch._C. has no attribute ._cuda_'
      - "with arguments from the 'CUDA' backend.*only available for these backends: \\[CPU"
      - 'device type at start of device string: (mps|xpu)$|Found param .* with type torch\.\w+, expected torch\.cuda\.'
      - 'PyTorch was compiled without CUDA support|XPU_Accelerator requires PyTorch with XPU'
    survivable: true
    useless: library_path
    summary: The job asked for a GPU, and the installed framework was built without support for one.
    hint: Install the framework's GPU build; on a Mac, change the script's `cuda` to `mps`. To run on the CPU, the script must choose its device, or take it from the {device} placeholder.
    matches:
      - 'AssertionError: Torch not compiled with CUDA enabled'
      - 'LightGBMError: GPU Tree Learner was not enabled in this build.'
      - 'RuntimeError: Expected one of cpu, cuda, xla device type at start of device string: mps'
    misses: 'Your CPU supports instructions that this binary was not compiled to use: AVX2'

  - id: driver-sees-no-gpu
    cause: gpu_unavailable
    match: 'No (CUDA|HIP|XPU) (GPUs|devices) are available|no (CUDA|ROCm)-capable device is detected|(cuda|hip)ErrorNoDevice|CUDA_ERROR_NO_DEVICE|No OpenCL device found|no supported devices found for platform'
    unless: 'failed call to cuInit|(?i:falling back|using (the )?cpu)'
    survivable: true
    useless: library_path
    summary: &no-gpu The job asked for a GPU, and none is usable here.
    hint: &no-gpu-hint Check nvidia-smi and CUDA_VISIBLE_DEVICES. To run on the CPU, the script must choose its device, or take it from the {device} placeholder.
    matches: 'RuntimeError: No CUDA GPUs are available'
    misses: 'E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected'

  - id: no-gpu
    cause: gpu_unavailable
    match:
      - '(?i)no (visible |supported |available |usable )?(gpus?|cuda|cuda devices?|gpu backend|gpu devices?)( is| are| was| were)? (found|available|detected)|No visible GPU|Must have at least one device'
      - 'deserialize object on a CUDA device|(?i:\b(cuda|gpu|mps)( device| backend)? (is )?(not available|unavailable|not found))|Invalid CUDA .--?device|Invalid CUDA .device=|MPS backend is (supported on [Mm]acOS|only supported on devices)|No Metal device available|Failed to get MPS device'
      - "Unable to initialize backend '(cuda|gpu|rocm)'|Unknown backend:? '?(cuda|gpu)|Backend 'cuda' (is not in|failed)|Accelerator. can not run on your system|But your machine only has: \\[\\]"
      - 'explicitly assigned to \S*GPU\S* but available devices are|/device:GPU:\d+ unknown device|No OpKernel was registered to support Op .Cudnn|CUDAExecutionProvider.*(not in available|wasn.t able to be loaded)|CUDA_PATH is set but CUDA wasn'
      - '(?i)(requires?|needs?|only (works|supported) (on|with)) (a |an |at least one )?(NVIDIA |CUDA )?GPUs?\b[.!,]?$|torch\.cuda\.is_available\(\) should be True|cannot find any torch accelerator|Cannot access accelerator device when none|0 active drivers|not able to use (the )?GPU|installation for leveraging GPUs|unknown error at \S*THCGeneral'
      - "Total available GPUs 0(\\.0)? is less|Failed to infer device type|Unable to initialize backend 'tpu'.*JAX_PLATFORMS|^RuntimeError: Unable to initialize backend|GPUs.{0,12} none are available|GPU is required|Error: .*(only (works|supported|available) on (NVIDIA |CUDA )?GPUs?( (and|or) \\w+ [GX]PUs?)?|requires CUDA( support)?)(\\.|$)"
      - 'no GPU resources available|Error: .*(?i:CPU(-only)? training is not (allowed|supported)|training on (the )?CPU is not (allowed|supported))|Error: (?i:only (gpu|cuda) (training |devices? )?(is |are )?(allowed|supported))|libcudart functions unavailable|Error: device \d+ is not visible \(CUDA_VISIBLE'
      - 'device_count\(\) is 0\b|device=\S+, num_gpus=0\b|Found 0 GPUs'
      - 'Error:.*(?i: (cuda|gpu)( device)? (is )?required\b|(requires|needs) an? (cuda|cuda.capable nvidia|cuda or rocm) (device|gpu)|only supports? (nvidia )?cuda (gpus|devices)|only (supported|works) on (cuda( gpus)?( but|$)|nvidia, amd)|\b[nx]pu is (not available|unavailable))'
    unless: 'failed call to cuInit|(?i)falling back|using (the )?cpu|running on (the )?cpu instead|No CUDA runtime is found|for bitsandbytes|fp16|bf16|float16'
    routine: true
    survivable: true
    useless: library_path
    summary: *no-gpu
    hint: *no-gpu-hint
    matches:
      - 'MisconfigurationException: No supported gpu backend found!'
      - 'CUDA is not available'
      - 'RuntimeError: A GPU is required to quantize this model.'
      - 'RuntimeError: Unable to proceed, no GPU resources available'
    misses:
      - 'CUDA is not available.  Training on CPU ...'
      - "MPS not available on this machine\nthe data folder is empty"

  - id: script-asserts-gpu
    cause: gpu_unavailable
    weight: bug
    # The message is the script's own, or is empty. The line that raised it says what was checked.
    match: '^(Assertion|Runtime|Value|NotImplemented|OS)Error\b|^Exception\b'
    context: '(assert \(?(torch\.)?(cuda\.is_available\(\)|backends\.mps\.is_available\(\)|cuda\.device_count\(\) *(> *0|>= *1)\b)|if not torch\.cuda\.is_available\(\):[^\n]*\n[^\n]*raise )[^\n]*\n([ ~^]*\n)?\w*(Error|Exception)\b'
    useless: library_path
    summary: *no-gpu
    hint: *no-gpu-hint
    matches: "  File \"t.py\", line 2, in <module>\n    assert torch.cuda.is_available()\nAssertionError"
    misses: "  File \"t.py\", line 2, in <module>\n    assert not torch.cuda.is_available()\nAssertionError"

  - id: xformers-lacks-kernel
    cause: gpu_unsupported
    # What follows lists why each kernel was passed over, number formats among the reasons.
    match: 'Error: No operator found for .memory_efficient_attention'
    useless: op_fallback
    summary: xFormers has no attention kernel for this GPU and these inputs.
    hint: Use PyTorch's own attention (often `--sdpa`, or `attn_implementation="sdpa"`). `python -m xformers.info` shows which kernels this build has.
    matches: "NotImplementedError: No operator found for `memory_efficient_attention_forward` with inputs:\n    bf16 is only supported on A100+ GPUs"
    misses: 'ValueError: No operator found for the name "add"'

  - id: half-precision-not-supported
    cause: precision_unsupported
    match:
      - "not implemented for '(?P<half>Half)'"
      - '(?i)(?P<half>fp16|float16|half precision).{0,80}(can only be used on|requires a GPU|not supported|(do|does) not support efficient)'
      - '(?i)(do|does) not support (efficient )?(?P<half>fp16|float16|half)'
      - 'Unsupported (dtype|data type):? (?P<half>Half)'
      - 'Error: cuFFT .*(computing in|signals of) (?P<half>half)'
    unless: '(?i)bf16|bfloat16'
    summary: This device does not support fp16 for an operation that the job uses.
    hint: Train in fp32.
    matches: "RuntimeError: \"addmm_impl_cpu_\" not implemented for 'Half'"
    misses: "RuntimeError: \"nll_loss_forward\" not implemented for 'Int'"

  - id: bfloat16-not-supported
    cause: precision_unsupported
    match:
      - "not implemented for 'BFloat16'|--tf32 requires|cutlassF: no kernel found to launch|Feature '[^']*bf16[^']*' requires|CUBLAS_STATUS_NOT_SUPPORTED.*CUDA_R_16BF|fp8e4nv\\b.*not supported"
      - '(?i)(not|n.t) support (bf16|bfloat16|tf32)|(bf16|bfloat16|tf32).{0,60}(only supported on|not supported|requires (Ampere|PyTorch|a ))'
      - 'Unsupported conversion from bf16|LLVM ERROR: Unsupported rounding mode for conversion'
      - 'Error: .*(_scaled_mm is only supported on|to all be of dtype: \{Half, Float\})'
    unless: 'check_and_unscale'
    summary: This device does not support the number format that the job uses.
    hint: Train in fp16 or fp32; bf16 and tf32 need an Ampere GPU or newer.
    matches: 'RuntimeError: Current CUDA Device does not support bfloat16. Please switch dtype to float16.'
    misses: 'TypeError: Got unsupported ScalarType BFloat16'

  - id: cudnn-lacks-plan
    cause: environment
    match: 'cuDNN Frontend error: .*No (valid )?execution plans'
    summary: The cuDNN of this PyTorch build cannot run the model's attention, as that of PyTorch 2.5.0 often cannot.
    hint: Install a newer build; https://pytorch.org/get-started/locally has the command. Or call torch.backends.cuda.enable_cudnn_sdp(False).
    matches: 'RuntimeError: cuDNN Frontend error: [cudnn_frontend] Error: No execution plans support the graph.'
    misses: 'RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED'

  - id: cufft-failed
    cause: gpu_fault
    weight: likely
    match: 'cuFFT error: CUFFT_INTERNAL_ERROR'
    summary: cuFFT reported an internal error.
    hint: PyTorch builds for CUDA 11.7 do this at once on RTX 40 cards and newer; https://pytorch.org/get-started/locally has the command for a newer build. Otherwise check that the GPU has memory to spare.
    matches: 'RuntimeError: cuFFT error: CUFFT_INTERNAL_ERROR'
    misses: 'RuntimeError: cuFFT error: CUFFT_EXEC_FAILED'

  - id: gpu-lacks-kernel
    cause: gpu_unsupported
    match:
      - 'no kernel image is available|invalid device function|CUDA_ERROR_NO_BINARY_FOR_GPU|NoKernelImageForDevice|device kernel image is invalid|CUDA_ERROR_(INVALID_PTX|UNSUPPORTED_PTX_VERSION)|_STATUS_ARCH_MISMATCH'
      - '(?i)only supports? (Ampere|Hopper|Turing|sm_?\d+)|requires? (a )?(GPU with )?(compute capability|sm_?\d\d)|too old to be supported|PTX was compiled with an unsupported toolchain|not compiled for SM ?\d+|invalid value for --gpu-architecture'
      - 'Expected is_sm\d+.* to be true|CUDA error: operation not supported|Could not find an implementation for \w+\(\d+\) node|^No operator found for .memory_efficient_attention|no supported kernel for GPU devices is available|fp64 is not supported on the device'
      - "is not defined for option 'gpu-name'|is not currently implemented for the XPU|(?i:unsupported (gpu|cuda) (architecture|device|compute capability))"
      - 'named symbol not found|No available kernel\. +Aborting|is only supported on (Ampere|Hopper)|on an? unsupported architecture|ptxas too old|ptxas does not support|requires A100|only supported on (GPUs|CUDA devices) with compute capability|Error: .*CUBLAS_STATUS_NOT_SUPPORTED|flash_(fwd|bwd)_launch_template\.h:\d+\): invalid argument'
      - 'No dot product attention backend is available|Detected unsupported operations when trying to compile graph|too many resources requested for launch|HIP error: invalid kernel file'
      - 'Cooperative launch requested but not supported|num_ctas > 1 (not supported on|requires)'
      - 'is not compatible with devices with SM|Error: .*HIPBLAS_STATUS_NOT_SUPPORTED'
    unless: '^nvcc fatal'
    useless: op_fallback
    summary: The framework has no code for this operation on this GPU.
    hint: Install a build of the framework, and of each extension, that supports this GPU's architecture. A new card needs one for a new CUDA (12.8 or later for the RTX 50 series), and an old card an older one; https://pytorch.org/get-started/locally has the command.
    matches:
      - 'RuntimeError: CUDA error: no kernel image is available for execution on the device'
      - 'RuntimeError: FlashAttention only supports Ampere GPUs or newer.'
      - 'Error named symbol not found at line 12 in file /src/csrc/ops.cu'
      - 'ValueError: No dot product attention backend is available for the provided inputs.'
      - 'RuntimeError: cuDNN version 91002 is not compatible with devices with SM < 7.5.'
    misses: "nvcc fatal   : Unsupported gpu architecture 'compute_30'"

  - id: triton-out-of-resource
    cause: gpu_unsupported
    match: '(?:OutOfResources|Error): out of resource: \w|out of resource: shared memory'
    useless: op_fallback
    summary: A Triton kernel needs more shared memory, registers or threads than this GPU has for one block.
    hint: Lower the kernel's block sizes or `num_stages`, or do not compile that part of the model.
    matches:
      - 'triton.runtime.errors.OutOfResources: out of resource: threads, Required: 2048, Hardware limit: 1024.'
      - 'OutOfMemoryError: out of resource: triton_mm Required: 131072 Hardware limit:101376'
    misses: 'RuntimeError: the pool is out of resources'

  - id: device-side-assert
    cause: user_error
    match: 'device-side assert triggered|thread: \[\d+,\d+,\d+\],? Assertion|cudaErrorAssert|\.cuh?:\d+:? Assertion'
    summary: A GPU kernel rejected its input, most often an index or a class label that is out of range.
    hint: Compare the labels with the number of classes, and the token ids with the embedding's size. After `trainctl retry {job} --set env.CUDA_LAUNCH_BLOCKING=1 --resume` the traceback shows the line.
    matches: 'RuntimeError: CUDA error: device-side assert triggered'
    misses: 'Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.'

  - id: no-such-gpu
    cause: user_error
    match: 'invalid device ordinal|device < num_gpus|exceeds available GPUs|Invalid device id|Duplicate GPU detected|But your machine only has|requested device for vllm .* is not available|Cannot re-initialize CUDA in forked subprocess'
    anywhere: true
    summary: The job asks for a GPU by a number that does not exist here, or uses one from the wrong process.
    hint: A job sees only the GPUs that it was given, numbered from 0; `trainctl retry {job} --set resources.gpus=N` gives it more. Check its device numbers, and that its launcher starts no more processes (--nproc_per_node) than it has GPUs. Workers that use CUDA must be spawned, not forked.
    blames: cpu_mode
    matches: 'RuntimeError: CUDA error: invalid device ordinal'
    misses: 'RuntimeError: CUDA error: invalid device function'

  - id: gpu-hardware-fault
    cause: gpu_fault
    match:
      - '(?i)uncorrectable (ECC|NVLink) error|ECC_?UNCORRECTABLE|GPU is lost|fallen off the bus|Unable to determine the device handle for GPU|GPU requires reset|NVRM: Xid'
      - 'GPU Hang|HW Exception by GPU|RESULT_ERROR_DEVICE_LOST|Invalid access of peer GPU memory|DXGI_ERROR_DEVICE_(HUNG|REMOVED)|GPU will not respond to more commands|GPU device instance has been suspended'
    label: a GPU hardware error
    summary: The GPU reported a hardware error.
    hint: Look for Xid lines in dmesg, and reset the card or reboot. If it recurs, the card or its power supply is failing.
    matches: 'RuntimeError: CUDA error: uncorrectable ECC error encountered'
    misses: 'Volatile Uncorr. ECC: 0'

  - id: gpu-error-after-warning
    cause: gpu_unsupported
    match: 'Error: (CUDA|cuDNN|cuFFT|CUDA driver) error|nvrtc: error'
    context: 'is not compatible with the current PyTorch installation'
    useless: op_fallback
    summary: This build of PyTorch has no code for this GPU, as it warned at start.
    hint: Install a build that supports this GPU's architecture; https://pytorch.org/get-started/locally has the command.
    matches: "A GPU with CUDA capability sm_120 is not compatible with the current PyTorch installation.\nRuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED"
    misses: 'RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED'

  - id: gpu-crash
    cause: gpu_fault
    match:
      - 'illegal (memory access|instruction) was encountered|unspecified launch failure|launch timed out and was terminated|misaligned address|Memory access fault by GPU'
      - 'CUDA_ERROR_(ILLEGAL_\w+|LAUNCH_FAILED|LAUNCH_TIMEOUT|MISALIGNED_ADDRESS)|(cuda|hip)Error(IllegalAddress|LaunchFailure|LaunchTimeout)|HSA_STATUS_ERROR_(MEMORY|EXCEPTION|ILLEGAL)|Unexpected Event status'
      - 'cudaError(IllegalInstruction|MisalignedAddress)|(?i:(aicore|aicpu|vector core) (exception|execution (is abnormal|times out)))|error code( is |:)5070\d\d\b'
      - 'Segmentation fault from GPU at|GPU (page|VM) fault'
    summary: The GPU reported a fault while running the job.
    hint: If it happens on other machines too, suspect a custom kernel or the framework; if only here, the driver or the card (see dmesg for Xid lines).
    matches: 'RuntimeError: CUDA error: an illegal memory access was encountered'
    misses: 'RuntimeError: CUDA error: out of memory'

  - id: no-gpus-to-spawn-on
    cause: gpu_unavailable
    match: 'trainctl: the script starts one process for each GPU'
    summary: The script starts one process for each GPU, and so none in CPU mode.
    hint: Have it start at least one process, or run it on a machine with a GPU.
    matches: 'RuntimeError: trainctl: the script starts one process for each GPU, and CPU mode has no GPUs'
    misses: 'RuntimeError: process 0 terminated'
