# Metal, MPS and MLX.
rules:
  - id: metal-buffer-count
    cause: gpu_oom
    match: '\[metal::malloc\] Resource limit \(\d+\) exceeded'
    useless: [smaller_batch, smaller_eval_batch]
    label: Metal ran out of buffers
    summary: The job holds more buffers than Metal allows, whatever their size.
    hint: Arrays are piling up from step to step. Call mx.eval on all that is carried over, and try `pip install -U mlx mlx-lm`.
    matches: 'RuntimeError: [metal::malloc] Resource limit (499000) exceeded.'
    misses: 'RuntimeError: [metal::malloc] Attempting to allocate 90000000000 bytes which is greater than the maximum allowed buffer size of 17179869184 bytes.'

  - id: metal-size-limit
    cause: gpu_oom
    match:
      - 'MPS.*(require 64-bit indexing|(larger than|past) INT_MAX|addressable with 32-bit indices|does not support (a tensor|x1) of size|2\^31 elements|to fit in int32)'
      - '(larger|more) than 2\*\*32 elements|offsets exceed 2\*\*31|size > INT_MAX is not supported'
    useless: [allocator, recompute]
    label: a tensor too large for Metal
    summary: A tensor has more elements than MPS can index.
    hint: That tensor must shrink, however much memory is free. Lower the batch size if it is above 1; otherwise use shorter sequences or smaller images.
    matches:
      - 'RuntimeError: MPSGraph does not support tensor dims larger than INT_MAX'
      - 'RuntimeError: softmax: MPS does not support tensors that require 64-bit indexing'
      - 'RuntimeError: Output dim sizes larger than 2**32 elements for matmul not supported on MPS device.'
    misses: 'NotImplementedError: Output channels > 65536 not supported at the MPS device.'

  - id: metal-memory
    cause: gpu_oom
    match:
      - '(?i)failed assertion.*(total bytes of NDArray|(could not|failed to|unable to) (allocate|create \w*buffer)|must not exceed \d+ MB|product of dimension sizes|dimension length > INT_MAX|out of memory)'
      - 'CommandBufferCallbackErrorOutOfMemory|Insufficient Memory \(0*8|Insufficient Memory \(IOAF|\[metal::malloc|\[malloc_or_wait\]|Invalid buffer size: |Failed to allocate memory on MPS device|[Cc]ommand buffer execution failed: .*(?i:insufficient memory|out of memory)'
      - 'Attempting to allocate \d+ bytes which is greater than the maximum allowed buffer'
      - '\[malloc\] Unable to allocate \d+ bytes'
    label: Metal ran out of memory
    summary: Metal could not make a buffer as large as the job asked for.
    hint: '{memory_advice}'
    matches:
      - "MPSNDArray.mm:850: failed assertion `Error: total bytes of NDArray > 2**32'"
      - '[METAL] Command buffer execution failed: Insufficient Memory (00000008:kIOGPUCommandBufferCallbackErrorOutOfMemory)'
      - 'RuntimeError: [malloc] Unable to allocate 4294967296 bytes.'
    misses: "MPSLibrary.mm:218: failed assertion `MPSKernel unable to load function'"

  - id: metal-mixed-types
    cause: precision_unsupported
    match:
      - '(?P<mixed>MPS).*failed assertion.*(?i:datatype|data type)'
      - "'(?P<mixed>mps)[._]\\w+' op requires the same element type"
      - 'input types .*(?P<mixed>xb?f16>).* are not broadcast compatible'
    summary: Metal cannot run this mix of number types.
    hint: Train in fp32.
    matches: "error: 'mps.add' op requires the same element type for all operands and results"
    misses: "MPSLibrary.mm:218: failed assertion `MPSKernel unable to load function'"

  - id: metal-watchdog
    cause: gpu_fault
    match: 'Impacting ?Interactivity'
    useless: retry
    label: the GPU watchdog of macOS
    summary: macOS ended the job because one of its steps kept the GPU from drawing the screen.
    hint: Let the display sleep while it trains, or make each step shorter, with shorter sequences or fewer samples.
    workaround:
      set: {AGX_RELAX_CDM_CTXSTORE_TIMEOUT: 1}
      keeps_result: true
      note: The screen may stutter while it trains.
    matches: '[METAL] Command buffer execution failed: Impacting Interactivity (0000000e:kIOGPUCommandBufferCallbackErrorImpactingInteractivity)'
    misses: '[METAL] Command buffer execution failed: Internal Error (0000000e:Internal Error)'

  - id: metal-assertion
    cause: gpu_fault
    match:
      - '(Metal|\bMPS\w|\bMTL\w|_MTL|AGXG|IOGPU|IOAccel).*failed assertion|failed assertion.*(Metal|\bMPS\w|\bMTL\w|(?i:command ?(buffer|encoder)|Compute Function|threadgroup|texture|pipeline state))'
      - '[Cc]ommand buffer execution failed|\[metal::(Device|CommandEncoder)\] (Unable|Failed) to|Failed to create Metal shared event|command buffer exited with error status|Execution of the command buffer was aborted|victim of GPU error/recovery|Caused GPU (Hang|Timeout|Address Fault) Error|kIO(GPU|Accel)CommandBufferCallbackError'
      - '\[(MPS|MTL|AGX)\w+ .*unrecognized selector|MPSGraph\w*\.mm.*error|MLIR pass manager failed|error: .mps[._]\w+. op |AGXMetal|Failed to created? pipeline state object'
      - 'INTERNAL ASSERT FAILED at \S*/mps/|\[METAL\] .*(Error|failed)'
    useless: retry
    label: a Metal assertion
    summary: Apple's Metal library failed an internal check and aborted the job.
    hint: This is a fault in the GPU driver or the framework. Train on the CPU, and try the GPU again after updating macOS or the framework.
    matches:
      - "MPSCore/Utility/MPSLibrary.mm:218: failed assertion `MPSKernel MTLComputePipelineStateCache unable to load function"
      - "-[_MTLCommandBuffer commit]:690: failed assertion `commit an already committed command buffer'"
      - '-[MPSGraph reductionOf:name:]: unrecognized selector sent to instance 0x1234'
      - 'RuntimeError: MPS command buffer execution failed: Internal Error'
      - 'RuntimeError: [metal::Device] Unable to load kernel gather_float32'
      - 'RuntimeError: size > 0 INTERNAL ASSERT FAILED at "/src/aten/src/ATen/native/mps/operations/View.mm":12, please report a bug to PyTorch.'
    misses: "solver.c:40: failed assertion `count > 0'"

  - id: metal-device-missing
    cause: gpu_unavailable
    # MLX takes the first of Metal's devices, and the list is empty.
    match: 'NSRangeException|index 0 beyond bounds for empty array'
    context: 'metal::(Device::Device|load_device)'
    anywhere: true
    useless: library_path
    summary: MLX found no Metal device, as happens in a sandbox or a virtual machine.
    hint: Start trainctl's daemon from an ordinary terminal on the Mac itself, then `trainctl retry {job}`.
    matches: "*** Terminating app due to uncaught exception 'NSRangeException'\n3   libmlx.dylib   0x0000000100001000 mlx::core::metal::Device::Device() + 120"
    misses: "*** Terminating app due to uncaught exception 'NSRangeException'"

  - id: metal-crash
    cause: gpu_fault
    weight: likely
    anywhere: true
    match: '^#?\d+ +(0x\w+ in )?(AGXMetal|Metal |MetalPerformanceShaders|MPSCore|MPSNDArray|IOGPU|IOAccelerator|AMDRadeon\w*MTL|libmetal_plugin)'
    useless: retry
    label: a crash inside Metal
    summary: The job crashed inside Apple's Metal library.
    hint: Train on the CPU, and try the GPU again after updating macOS or the framework.
    matches: '3   MetalPerformanceShadersGraph   0x00000001f2a3b4c8 runOp + 120'
    misses: '3   libtorch_cpu.dylib   0x00000001f2a3b4c8 add + 120'

  - id: mps-lacks-bfloat16
    cause: precision_unsupported
    match: '(?i)bf(loat)?16.*(not supported|only supported|does not have support).*(\bMPS|macOS)|bfloat16 to the MPS backend|MPS bfloat16 is only supported'
    summary: This Mac's GPU does not support bf16.
    hint: Train in fp16 or fp32, or update macOS and PyTorch.
    matches: 'TypeError: BFloat16 is not supported on MPS'
    misses: 'RuntimeError: Conv3D is not supported on MPS'

  - id: mps-lacks-operator
    cause: gpu_unsupported
    match: "not (currently |current )?implemented (for|on) (the )?MPS|with arguments from the '(Sparse)?MPS' backend|set the environment variable .?PYTORCH_ENABLE_MPS_FALLBACK"
    summary: PyTorch has no MPS version of an operator that the job uses.
    hint: PYTORCH_ENABLE_MPS_FALLBACK=1 runs such operators on the CPU. `pip install -U torch` may bring this one.
    matches: "NotImplementedError: The operator 'aten::_fft_r2c' is not currently implemented for the MPS device."
    misses: 'NotImplementedError: subclasses must define forward'

  - id: tensorflow-metal-lacks-xla
    cause: gpu_unsupported
    match: 'could not find registered platform with id'
    useless: op_fallback
    summary: The job uses XLA, as Keras's newer optimisers do, and tensorflow-metal has none.
    hint: Use tf.keras.optimizers.legacy and `jit_compile=False`, or install a tensorflow-metal that fits this TensorFlow.
    matches: 'NotFoundError: could not find registered platform with id: 0x1234'
    misses: 'NotFoundError: could not find the checkpoint'

  - id: mlx-lacks-gradient
    cause: gpu_unsupported
    match: '\[Primitive::(vjp|jvp|vmap)\] Not implemented for (?P<operation>\w+)'
    useless: [op_fallback, cpu_mode]
    summary: MLX cannot train through {operation}, on any device.
    hint: Try `pip install -U mlx mlx-lm`, which may have it. Otherwise put mx.stop_gradient around that operation, if no gradient has to pass it.
    matches: 'ValueError: [Primitive::vjp] Not implemented for Sort.'
    misses: 'ValueError: [grad] Must specify at least one argument.'

  - id: mlx-lacks-half
    cause: precision_unsupported
    match: '\[\w+::eval_[cg]pu\] .*only supports? float32'
    summary: MLX has this operation in fp32 only.
    hint: Train in fp32, or try `pip install -U mlx`.
    matches: 'libc++abi: terminating due to uncaught exception of type std::runtime_error: [Inverse::eval_cpu] Currently only supports float32.'
    misses: 'ValueError: the loader only supports float32'

  - id: mps-backward-layout
    cause: gpu_unsupported
    # No frame of the script's follows, so it is an operator of PyTorch's own that failed.
    match: '^RuntimeError: view size is not compatible with input tensor'
    context: '(?s:(/Users/|/opt/homebrew/|/Library/|\bmps\b).*)_execution_engine\.run_backward\([^\n]*\n([~^]+\n)?RuntimeError: view size'
    useless: op_fallback
    summary: An operator's backward pass cannot take this tensor's layout, which is a fault of PyTorch 2.5 on MPS.
    hint: Run `pip install -U torch`, or call `.contiguous()` after each `permute` or `transpose` that comes before a convolution.
    matches: "  File \"/Users/a/graph.py\", line 9, in run\n    return Variable._execution_engine.run_backward(\nRuntimeError: view size is not compatible with input tensor's size and stride"
    misses: "  File \"t.py\", line 9, in run\n    x.view(-1)\nRuntimeError: view size is not compatible with input tensor's size and stride"

  - id: mps-lacks-feature
    cause: gpu_unsupported
    match:
      - '(?i)(not|n.t) (currently |yet )?(supported|support).{0,40}\b(on|for|by|in|at) (the )?(MPS|Metal)\b|MPS (framework|device|backend)? ?(doesn.t|does not) (currently )?support|to convert \S+ to the MPS backend'
      - 'not (yet )?supported on the GPU|eval_gpu\].*(not support|NYI)|failed to legalize operation|Adaptive pool MPS:|MPS: \w+ op|Unsupported type byte size|for MPS (is|are) (only|not) supported'
      - "MPS (currently |only )*supports? (only )?(float|Float|tensors with dim)|_mps\" not implemented for '([^HB]|Bool|Byte)|(?i:not (supported|implemented)).{0,40}\\bon MPS"
      - "GPU \\w+ (does not yet support|is not supported)|\\] has no GPU implementation|unsupported (autocast )?(device_type|scalarType) 'mps'|Undefined type Float8|XlaRuntimeError: UNIMPLEMENTED: default_memory_space"
      - "Failed to create function state object for|invalid type: 'torch\\.mps\\.|(?i:unsupported (\\w+ ){0,3}device.{0,30}\\bmps\\b)"
      - 'Error: .*(\bMPS( \w+){0,3} (does not support|doesn.t allow|only supports|supports only)|(?i:not (currently )?supported with MPS|on mps works only)|are supported on MPS|Placeholder tensor is empty!)'
    useless: op_fallback
    summary: Apple's GPU does not support a type or an operation that the job uses.
    hint: Use float32 and int32 tensors where you can, or train on the CPU.
    matches:
      - "TypeError: Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64."
      - "RuntimeError: \"histc_mps\" not implemented for 'Long'"
      - 'RuntimeError: linalg.lu_solve(): MPS only supports float32 and complex64, got Half'
      - 'ValueError: [scatter] GPU scatter does not yet support int64 for the input or updates.'
      - 'RuntimeError: Failed to create function state object for: add_dense_long_float'
      - 'RuntimeError: LSTM with projections is not currently supported with MPS.'
    misses: 'RuntimeError: Placeholder storage has not been allocated on MPS device!'
