# torch.compile and Triton. What fails inside torch.compile can do without it; a Triton kernel of the model's own cannot.
rules:
  - id: compile-lacks-python-headers
    cause: build
    match: &python-h 'Python\.h(?:: No such file|. file not found)'
    context: &compiling 'torch[/.]_inductor|BackendCompilerFailed|InductorError'
    survivable: true
    summary: torch.compile builds native code, and Python's headers are not installed.
    hint: &python-h-hint Run `sudo apt install python3-dev` (for another Python than the system's, python3.X-dev; on Fedora, python3-devel), or use a Python from conda or uv. Then `trainctl retry {job}`.
    workaround: &eager
      set: {TORCHDYNAMO_DISABLE: 1}
      note: Without torch.compile it rounds differently, and may be slower and need more memory.
    matches: "main.c:5:10: fatal error: Python.h: No such file or directory\ntorch._inductor.exc.InductorError: CalledProcessError: Command '['/usr/bin/gcc', 'main.c']' returned non-zero exit status 1."
    misses: 'main.c:5:10: fatal error: Python.h: No such file or directory'

  - id: python-headers-missing
    cause: build
    match: *python-h
    survivable: true
    summary: The job builds native code, and Python's headers are not installed.
    hint: *python-h-hint
    matches: ['main.c:5:10: fatal error: Python.h: No such file or directory', "ops.cpp:1:10: fatal error: 'Python.h' file not found"]
    misses: 'ops.cpp:1:10: fatal error: cuda.h: No such file or directory'

  - id: compile-lacks-tools
    cause: build
    match:
      - 'Failed to find C(\+\+)? compiler|No working C\+\+ compiler|InvalidCxxCompiler|C\+\+ compile error|cannot find -lcuda\b|libcuda\.so cannot found'
      - "CalledProcessError: Command '\\['[^']*\\b(?i:(gcc|tcc|cc|cl|[gc]\\+\\+|clang(\\+\\+|-cl)?)(-\\d+)?(\\.exe)?)',"
    context: *compiling
    survivable: true
    summary: torch.compile could not build its code with the compiler and the Triton that are here.
    hint: Install a compiler (`sudo apt install build-essential`; on macOS, `xcode-select --install`) and the Triton that this PyTorch requires. The first error in the log says which is at fault.
    workaround: *eager
    matches: "torch._inductor.exc.InductorError: InvalidCxxCompiler: No working C++ compiler found in torch._inductor.config.cpp.cxx: (None, 'g++')"
    misses: 'RuntimeError: Failed to find C compiler. Please specify via CC environment variable.'

  - id: compile-lacks-triton
    cause: environment
    match: 'Cannot find a working triton installation'
    survivable: true
    summary: torch.compile needs Triton, which is not installed, or not in a version that fits.
    hint: Install the version of Triton that goes with this PyTorch; `pip check` names it if PyTorch requires one.
    workaround: *eager
    matches: 'torch._inductor.exc.TritonMissing: Cannot find a working triton installation. Either the package is not installed or it is too old.'
    misses: "ModuleNotFoundError: No module named 'triton'"

  - id: compile-unsupported-here
    cause: environment
    match: 'Error: (torch\.compile|Dynamo) is not supported on Python|not yet supported for torch\.compile'
    summary: This PyTorch cannot compile under this Python.
    hint: Run `pip install -U torch`, or take torch.compile out of the script.
    matches: 'RuntimeError: torch.compile is not supported on Python 3.15+'
    misses: 'RuntimeError: Conv3D is not supported on MPS'

  - id: triton-lacks-number-format
    cause: precision_unsupported
    # Triton's general words come first, and the assembler's reason after them.
    match: &triton-refuses "PassManager::run failed|Triton Error \\[(CUDA|HIP)\\]: +(device kernel image is invalid|no kernel image|the provided PTX)|PTXASError|Internal Triton PTX codegen error|is not defined for option 'gpu-name'|LLVM ERROR: Cannot select|'(sm_|gfx)\\w+' is not a recognized processor|`ptxas` failed with error code|CalledProcessError: Command '\\S*/ptxas "
    context: "Feature '[^']*bf16[^']*' requires|Unsupported conversion from bf16"
    summary: Triton made a kernel for bf16, which this GPU does not have.
    hint: Train in fp16 or fp32; bf16 needs an Ampere GPU or newer.
    matches: "RuntimeError: Internal Triton PTX codegen error:\nptxas a.ptx, line 9; error   : Feature 'cvt with .f32.bf16' requires .target sm_80 or higher"
    misses: 'RuntimeError: Internal Triton PTX codegen error'

  - id: compile-unsupported-gpu
    cause: gpu_unsupported
    match:
      - 'too old to be supported by the triton|AssertionError: Device \w+ not supported|No valid triton configs|(?:OutOfResources|Error): out of resource: \w'
      - *triton-refuses
    context: 'torch[/.]_inductor|BackendCompilerFailed|InductorError|too old to be supported by the triton'
    unless: '(?i)bf16|fp8e4nv'
    useless: op_fallback
    summary: torch.compile made a kernel that this GPU cannot run.
    hint: Leave that part of the model uncompiled, or try the newest PyTorch that supports this GPU.
    workaround: *eager
    matches:
      - 'torch._inductor.exc.GPUTooOldForTriton: Found Tesla P100 which is too old to be supported by the triton GPU compiler, which is used as the backend.'
      - 'torch._inductor.exc.InductorError: RuntimeError: No valid triton configs. OutOfMemoryError: out of resource: triton_mm Required: 131072 Hardware limit:101376'
    misses: 'triton.runtime.errors.OutOfResources: out of resource: threads, Required: 2048, Hardware limit: 1024.'

  - id: triton-unsupported-gpu
    cause: gpu_unsupported
    match: *triton-refuses
    context: '(?i)triton|PassManager::run'
    unless: '(?i)bf16|fp8e4nv'
    useless: op_fallback
    summary: Triton could not make or load a kernel for this GPU.
    hint: Install a Triton that supports this GPU and its driver (new ones drop old cards), or turn off the model's Triton kernels.
    matches: ['RuntimeError: PassManager::run failed', 'triton.runtime.errors.PTXASError: PTXAS error: Internal Triton PTX codegen error']
    misses: 'RuntimeError: Triton Error [CUDA]: out of memory'

  - id: triton-pass-failed
    cause: gpu_unsupported
    weight: bug
    match: '^IndexError: (map::at|invalid map<)|(mlir::triton|/lib/(Analysis|Conversion|Dialect)/).*Assertion .* failed|UNREACHABLE executed at \S*/lib/(Analysis|Conversion|Dialect)/'
    context: '(?i)triton|mma layout'
    useless: op_fallback
    summary: Triton's compiler failed an internal check, as it does on GPUs that it does not support.
    hint: Install a Triton that supports this GPU (new ones drop old cards), or turn off the model's Triton kernels.
    matches: "  File \"/env/triton/compiler/compiler.py\", line 9, in compile\n    module = stage(module)\nIndexError: map::at"
    misses: 'IndexError: map::at'

  - id: triton-out-of-memory
    cause: gpu_oom
    match: 'Triton Error \[(CUDA|HIP)\]:.* out of memory'
    survivable: true
    summary: The GPU ran out of memory.
    hint: '{memory_advice}'
    matches: 'RuntimeError: Triton Error [CUDA]: out of memory'
    misses: 'RuntimeError: Triton Error [CUDA]: invalid argument'
