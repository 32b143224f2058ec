# A library in another version than the script, or another library, was written for.
rules:
  - id: cuda-library-shadowed
    cause: environment
    match:
      - '(?P<library>lib(?:cusparse|cusolver|cublas|cudnn|cufft|torch_cuda|c10_cuda)\w*\.so[\d.]*): undefined symbol: (?P<symbol>(?:_*nvJitLink|cublas|cusparse|cudnn|cuda[A-Z]|nccl|_ZN\d*cudnn|_Z\w*cudnn)[\w.$]*)'
      - '(?P<library>lib(?:cusparse|cusolver|cublas|cudnn)\w*\.so[\d.]*): symbol (?P<symbol>[\w.$]+),? version \S+ not defined'
    blames: library_path
    survivable: true
    summary: '{library} was loaded with a CUDA library of another version, which lacks {symbol}.'
    hint: A system's CUDA on LD_LIBRARY_PATH usually hides the framework's own; try `trainctl retry {job} --set env.LD_LIBRARY_PATH= --resume`. Otherwise reinstall the framework, so that its nvidia-* packages fit.
    workaround: {unset: LD_LIBRARY_PATH, keeps_result: true}
    matches:
      - 'ImportError: /env/nvidia/cusparse/lib/libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12'
      - 'ImportError: /env/torch/lib/libtorch_cuda.so: undefined symbol: ncclCommRegister'
    misses: 'ImportError: /env/ops.so: undefined symbol: cudaSetupArgument'

  - id: bitsandbytes-library-unusable
    cause: environment
    match:
      - "^NameError: name 'str2optimizer\\w+' is not defined|^AttributeError: '\\w+' object has no attribute 'c(de)?quantize_blockwise\\w*'"
      - "Error: Method '\\w+' not available in CPU-only version of bitsandbytes|Attempted to use bitsandbytes native library functionality|Native code method attempted to call: lib\\.|CUDA is required but not available for bitsandbytes"
      - "^AttributeError: '\\w+' object has no attribute 'c(adam|lion|get_managed|igemm|gemm_4bit)\\w*'"
    blames: cpu_mode
    summary: bitsandbytes did not load a native library that fits this PyTorch and GPU.
    hint: Run `pip install -U bitsandbytes`, then `trainctl retry {job}`. `python -m bitsandbytes` says what it lacks.
    matches: ["NameError: name 'str2optimizer32bit' is not defined", "RuntimeError: Method 'cquantize' not available in CPU-only version of bitsandbytes."]
    misses: "NameError: name 'optimizer' is not defined"

  - id: built-for-another-pytorch
    cause: environment
    match: '(?P<library>[^\s:]+): undefined symbol: (?P<symbol>_ZNK?(?:3c10|2at|5torch)[\w.$]*)'
    blames: library_path
    survivable: true
    summary: '{library} was built for another PyTorch; it needs {symbol}.'
    hint: Rebuild its package against this one, with `pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation PACKAGE`, or install the PyTorch that it was built for.
    matches: 'ImportError: /env/fused_ops.cpython-312-x86_64-linux-gnu.so: undefined symbol: _ZN3c105Error4whatEv'
    misses: 'ImportError: /opt/caffe/_caffe.so: undefined symbol: _ZN5caffe3NetIfE7ForwardEPf'

  - id: mkl-threading-layer
    cause: environment
    match: 'MKL_THREADING_LAYER=\w+ is incompatible with libgomp'
    summary: MKL is set to Intel's OpenMP, and GNU's is already loaded.
    hint: Run `trainctl retry {job} --set env.MKL_THREADING_LAYER=GNU --resume`, or import numpy before torch.
    workaround: {set: {MKL_THREADING_LAYER: GNU}, keeps_result: true}
    matches: 'Error: mkl-service + Intel(R) MKL: MKL_THREADING_LAYER=INTEL is incompatible with libgomp.so.1 library.'
    misses: 'OMP: Error #15: Initializing libiomp5.dylib, but found libomp.dylib already initialized.'

  - id: numpy-2
    cause: environment
    match: 'compiled using NumPy 1\.x|_ARRAY_API not found|Numpy is not available|was removed in the NumPy 2|numpy\.dtype size changed.*Expected 96|numpy\.core\.multiarray failed to import|Unable to avoid copy while creating an array|Could not infer dtype of numpy\.float|expected np\.ndarray \(got numpy\.ndarray\)'
    survivable: true
    summary: A package or the script was made for NumPy 1, and NumPy 2 is installed.
    hint: Run `pip install 'numpy<2'`, or upgrade the package that the traceback ends in. Then `trainctl retry {job}`.
    matches:
      - 'AttributeError: `np.Inf` was removed in the NumPy 2.0 release. Use `np.inf` instead.'
      - 'ValueError: numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88 from PyObject'
    misses: "ModuleNotFoundError: No module named 'numpy'"

  - id: numpy-alias-removed
    cause: environment
    match: "AttributeError: module 'numpy' has no attribute '(?P<name>float|int|bool|object|str|complex)'"
    survivable: true
    summary: The code uses np.{name}, which NumPy 1.24 removed.
    hint: Write plain `{name}` at the line that the traceback shows, or run `pip install 'numpy<1.24'`.
    matches: "AttributeError: module 'numpy' has no attribute 'float'."
    misses: "AttributeError: module 'numpy' has no attribute 'floot'"

  - id: weights-only
    cause: environment
    weight: bug
    match: 'Weights only load failed'
    summary: Since PyTorch 2.6, torch.load refuses a file that holds more than tensors.
    hint: Allow the class that the message names with torch.serialization.add_safe_globals. Only for a file that you trust, since it can run code, pass `weights_only=False` or run `trainctl retry {job} --set env.TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1 --resume`.
    matches: '_pickle.UnpicklingError: Weights only load failed. This file can still be loaded, to do so you have two options'
    misses: "_pickle.UnpicklingError: invalid load key, '<'."

  - id: pytorch-too-old
    cause: environment
    match: 'upgrade torch to at least v(?P<version>\d+\.\d+)'
    summary: Transformers will not load this file with a PyTorch older than {version}.
    hint: Run `pip install 'torch>={version}'`, or use the model's safetensors files.
    matches: 'ValueError: Due to a serious vulnerability issue in `torch.load`, we now require users to upgrade torch to at least v2.6 in order to use the function.'
    misses: 'Using torch v2.6'

  - id: model-newer-than-transformers
    cause: environment
    match:
      - 'Transformers does not recognize this architecture|data did not match any variant of untagged enum|rope_scaling`? must (be a dictionary with|contain keys)|[Mm]odel type \S+ (is )?not (yet )?supported|Error: .*is not supported yet in .?transformers|Error: Unsloth: \S+ (is )?not supported yet|Tokenizer class \w+ does not exist or is not currently imported'
      - 'ValueError: Unknown quantization type, got'
    summary: The model is newer than the installed Transformers, or than the library that trains it.
    hint: Run `pip install -U transformers tokenizers`, with that library's name too, then `trainctl retry {job}`.
    matches: 'ValueError: The checkpoint you are trying to load has model type `abc` but Transformers does not recognize this architecture.'
    misses: 'ValueError: Unsupported architecture: resnet51'

  - id: dataset-script-refused
    cause: environment
    match: 'Dataset scripts are no longer supported'
    summary: The data set is loaded by a script, which datasets 4 and later do not run.
    hint: Use a Parquet copy of the data set, or run `pip install 'datasets<4'`.
    matches: 'RuntimeError: Dataset scripts are no longer supported, but found corpus.py'
    misses: 'RuntimeError: Dataset not found'

  - id: keras-versions-mixed
    cause: environment
    match:
      - 'Error\b.*(\bKeras 3\b|\btf_keras\b|KerasTensor cannot be used as input to a TensorFlow function)'
      - "No module named \\W{1,3}keras\\.(engine|legacy_tf_layers|src\\.engine|utils\\.(generic|np|layer)_utils)"
      - "ValueError: (Argument\\(s\\) not recognized: \\{'(lr|decay)'|Could not interpret optimizer identifier: <(tf_)?keras|Unrecognized keyword arguments passed to \\w+: \\{'(groups|batch_shape|time_major)'|.*filepath provided must end in .\\.(keras|weights\\.h5))"
    survivable: true
    summary: The job mixes code for Keras 2 and Keras 3.
    hint: For Keras 2 throughout, run `pip install tf-keras` and `trainctl retry {job} --set env.TF_USE_LEGACY_KERAS=1`; code that imports `keras` itself needs the TensorFlow that it was written for (before 2.16).
    matches: ['ImportError: `keras.optimizers.legacy` is not supported in Keras 3.', "ModuleNotFoundError: No module named 'keras.engine'", "ValueError: Argument(s) not recognized: {'lr': 0.001}"]
    misses: "ModuleNotFoundError: No module named 'keras'"

  - id: torchcodec-unusable
    cause: environment
    match: 'Could not load (this library: \S*)?libtorchcodec|libav(util|codec|format|device|filter)\.so[\d.]*: cannot open'
    survivable: true
    summary: The decoder for video and sound could not load FFmpeg, or does not fit this PyTorch.
    hint: Install FFmpeg's libraries (`sudo apt install ffmpeg` or `conda install -c conda-forge ffmpeg`), and the torchcodec that goes with this PyTorch.
    matches: 'RuntimeError: Could not load libtorchcodec. Likely causes:'
    misses: 'ImportError: libGL.so.1: cannot open shared object file: No such file or directory'

  - id: argument-renamed
    cause: environment
    weight: bug
    match:
      - "^(?P<exception>TypeError): .*unexpected keyword argument \\W{1,3}(?P<argument>evaluation_strategy|eval_strategy|processing_class|num_items_in_batch|dispatch_batches|use_auth_token|dataset_text_field|use_seedable_sampler|cache_position|(num_)?logits_to_keep|position_embeddings|past_key_value|enable_gqa|weights_only|proxies|use_reentrant|gradient_checkpointing_kwargs)\\b"
      - "^(?P<exception>TypeError): \\w*(?:Trainer|TrainingArguments|(?:SFT|DPO|GRPO|PPO|Lora)Config)\\.__init__\\(\\) got an unexpected keyword argument '(?P<argument>tokenizer|max_seq_length|max_prompt_length|packing|overwrite_output_dir|warmup_ratio|group_by_length|gpus|resume_from_checkpoint|progress_bar_refresh_rate|checkpoint_callback|weights_summary|auto_lr_find)'"
      - "^(?P<exception>TypeError): \\w*(?:LR\\w*|Scheduler)\\w*\\.__init__\\(\\) got an unexpected keyword argument '(?P<argument>verbose)'"
      - "^(?P<exception>TypeError): (?:SFT|DPO|GRPO|PPO|KTO|ORPO|RLOO|Reward|Lora)(?:Config|Trainer)\\.__init__\\(\\) got an unexpected keyword argument '(?P<argument>\\w+)'$"
      - "^(?P<exception>TypeError): \\w+For[A-Z]\\w+\\.__init__\\(\\) got an unexpected keyword argument '(?P<argument>dtype|use_flash_attention_2|attn_implementation|load_in_[48]bit)'"
      - "^(?P<exception>TypeError): .*\\(\\) missing 1 required positional argument: '(?P<argument>Loader|position_embeddings)'$"
      - "^(?P<exception>TypeError): (\\w+\\.)?__new__\\(\\) missing 1 required positional argument: '(?P<argument>task)'$"
    summary: The library has added, renamed or dropped the argument `{argument}`, and the code is for another version than the installed one.
    hint: Install the versions in the project's requirements (`pip install -r requirements.txt`), or change the call. Transformers renamed evaluation_strategy to eval_strategy and tokenizer to processing_class, TRL moved its options into SFTConfig, and Lightning's gpus is now devices.
    matches:
      - "TypeError: TrainingArguments.__init__() got an unexpected keyword argument 'evaluation_strategy'"
      - "TypeError: ReduceLROnPlateau.__init__() got an unexpected keyword argument 'verbose'"
    misses: "TypeError: TrainingArguments.__init__() got an unexpected keyword argument 'learing_rate'"

  - id: python-version-differs
    cause: environment
    weight: bug
    match:
      - "^TypeError: (unsupported operand type\\(s\\) for \\|: '(type|types\\.GenericAlias|_\\w*Alias|\\w+Meta)'|'(type|ABCMeta)' object is not subscriptable|dataclass\\(\\) got an unexpected keyword)"
      - "^ValueError: mutable default .* use default_factory|^AttributeError: 'str' object has no attribute 'remove(prefix|suffix)'"
    summary: The code was written for another version of Python than the one that runs it.
    hint: Make an environment with the Python that the project names, as in `conda create -n train python=3.10`, and submit from there.
    matches: "TypeError: unsupported operand type(s) for |: 'type' and 'NoneType'"
    misses: "TypeError: unsupported operand type(s) for |: 'float' and 'int'"

  - id: datasets-too-old
    cause: environment
    weight: bug
    match: "Invalid pattern: '\\*\\*' can only be|dataset cached in a LocalFileSystem is not supported|Feature type '\\w+' not found"
    summary: The installed datasets is too old for this data, or for the installed fsspec.
    hint: Run `pip install -U datasets`, then `trainctl retry {job}`.
    matches: "ValueError: Feature type 'List' not found. Available feature types: ['Value']"
    misses: "ValueError: Column 'text' not found"

  - id: datasets-too-new
    cause: environment
    weight: bug
    match: "^TypeError: .*(not Column$|'Column' and|type Column)|^AttributeError: 'Column' object has no attribute '(shape|to|numpy|tolist|dtype|size)'"
    summary: Since datasets 4, a data set's column is no list or tensor, and the code expects one.
    hint: Run `pip install 'datasets<4'`, or write `dataset[name][:]` at the line that the traceback shows.
    matches: "TypeError: stack(): argument 'tensors' (position 1) must be tuple of Tensors, not Column"
    misses: "KeyError: 'Column'"

  - id: extension-of-another-fork
    cause: environment
    weight: bug
    # Projects ship forks of these under the one name, so the one that is installed is often another project's.
    match: '^(TypeError: .*(unexpected keyword|missing \d+ required|incompatible function arguments)|ValueError: (not enough|too many) values to unpack|KeyError: .\w*(class_name|_cfg|obs_groups).$)'
    context: '(RasterizationSettings\b|\brasterizer\(|rasterize_gaussians\w*\(|rsl_rl[/\\](runners|algorithms))[^\n]*(\n[^\n]*){0,3}\n(Type|Value|Key)Error|Error: (\w*RasterizationSettings|rasterize_gaussians)|gaussian_renderer(.|\n){0,160}TypeError: __new__|argument:? .antialiasing.'
    summary: The installed rasteriser or rsl_rl is another version or fork than this project was written for.
    hint: Install the project's own copy, as with `pip install --force-reinstall --no-build-isolation submodules/NAME`, in an environment for this project alone.
    matches: "  File \"r.py\", line 9, in render\n    image, radii, depth = rasterizer(\nValueError: not enough values to unpack (expected 3, got 2)"
    misses: 'ValueError: not enough values to unpack (expected 3, got 2)'

  - id: torchvision-transform-renamed
    cause: environment
    weight: bug
    match: '^NotImplementedError$'
    context: 'transforms.v2._transform\.py", line \d+, in transform\n'
    summary: Since torchvision 0.21, a transform of your own must define `transform`, and this one has only `_transform`.
    hint: Rename the method, or install the torchvision (and PyTorch) that the project names, such as 0.20.
    matches: "  File \"/env/torchvision/transforms/v2/_transform.py\", line 55, in transform\n    raise NotImplementedError\nNotImplementedError"
    misses: "  File \"t.py\", line 5, in transform\n    raise NotImplementedError\nNotImplementedError"

  - id: optional-import-failed
    cause: environment
    weight: bug
    # Code imports these within `try`, and goes on without them.
    match: "^NameError: name '(?P<name>[a-z]\\w{5,}_cuda(_\\w+)?|_?flash_\\w+_(func|forward)|_flash_\\w+|(un)?pad_input|index_first_axis|(selective_scan|causal_conv1d|mamba_\\w+)_fn|_C|MultiScaleDeformableAttention|apex|amp|bnb|xformers|xops|triton|deepspeed|Fused[A-Z]\\w+|DTensor|Replicate|Shard|init_empty_weights|LRScheduler)' is not defined"
    summary: The name {name} comes from an optional package or extension, whose import failed in silence.
    hint: Import that package by hand to see why, and install or rebuild it. If the line is your own, add the import.
    matches: "NameError: name 'fused_scan_cuda' is not defined"
    misses: ["NameError: name 'use_flash_attention' is not defined", "NameError: name 'use_cuda' is not defined"]

  - id: model-type-unknown
    cause: environment
    weight: bug
    match: "^KeyError: '[\\w-]+'$"
    context: 'configuration_auto\.py[^\n]*\n([^\n]*\n){1,5}KeyError'
    summary: The model is newer than the installed Transformers.
    hint: Run `pip install -U transformers tokenizers`, then `trainctl retry {job}`.
    matches: "  File \"/env/transformers/models/auto/configuration_auto.py\", line 9, in __getitem__\n    raise KeyError(key)\nKeyError: 'abc2'"
    misses: "KeyError: 'abc2'"

  - id: library-attribute-changed
    cause: environment
    weight: bug
    # What libraries look for on each other's objects and on the user's, since or until some version.
    match:
      - "^AttributeError: .*has no attribute \\W?(?P<name>all_tied_weights_keys|_attn_implementation\\w*|all_special_tokens_extended|__sklearn_tags__|add_argparse_args|recompute_scale_factor|_supports_sdpa|seen_tokens|get_(max|usable)_length|compress_statistics)\\b"
      - "^AttributeError: module 'torch\\.(nn|optim)[\\w.]*' has no attribute '(?P<name>RMSNorm|rms_norm|attention|Buffer|LRScheduler|Muon|Adafactor|scaled_dot_product_attention)'"
    summary: The code counts on `{name}`, which only another version of a library has.
    hint: Install the versions in the project's requirements (`pip install -r requirements.txt`), then `trainctl retry {job}`.
    matches: ["AttributeError: 'MyModel' object has no attribute 'all_tied_weights_keys'", "AttributeError: module 'torch.nn' has no attribute 'RMSNorm'"]
    misses: "AttributeError: 'MyModel' object has no attribute 'tied'"

  - id: library-class-changed
    cause: environment
    weight: bug
    # Names that only a library's classes have. A script's own Net, Trainer or Config is not among them.
    match:
      - "^(?P<exception>(?:Attribute|Runtime)Error): (type object )?'(?P<class>(Qwen|Llama|Llava|Gemma|Mistral|Mixtral|Phi\\d|ChatGLM|Glm|Intern|MiniCPM|Baichuan|Deepseek|Whisper|CLIP|Siglip|Florence|Idefics|Peft|Lora|DeepSpeed|Accelerat|HfTrainer)\\w*|\\w*(GRPO|SFT|DPO|PPO|KTO|ORPO|Seq2Seq)\\w*(Trainer|Config)|\\w*(TrainingArguments|Tokenizer(Fast)?)|(Dynamic|Hybrid|Static|EncoderDecoder)Cache|GenerationConfig|CallbackHandler|TrainerState|(dok|csr|csc|coo|lil)_(matrix|array)|FreeTypeFont|ImageDraw|FigureCanvas\\w+)' (object )?has no attribute"
      - "^(?P<exception>AttributeError): '(?P<class>DataFrame|Series)' object has no attribute '(append|iteritems|ix|as_matrix)'"
      - '^(?P<exception>AttributeError): (?P<class>\w+Tokenizer(Fast)?|TokenizersBackend) has no attribute (_|\w*special_tokens|\w*encode_plus|as_target)'
      - "^(?P<exception>AttributeError): '(?P<class>Adam\\w*)' object has no attribute '(train|eval)'"
    unless: 'ds_opt_adam'
    blames: recompute
    summary: The code uses a part of {class} that the installed version of its library does not have.
    hint: &other-version Install the versions in the project's requirements (`pip install -r requirements.txt`), then `trainctl retry {job}`. If that line is your own, check its spelling against the library's documentation.
    matches: ["AttributeError: 'LlamaAttention' object has no attribute 'rotary_emb'", "AttributeError: 'DataFrame' object has no attribute 'append'"]
    misses: ["AttributeError: 'Trainer' object has no attribute 'modle'", "AttributeError: 'DataFrame' object has no attribute 'label'"]

  - id: library-call-changed
    cause: environment
    weight: bug
    match:
      - '^(?P<exception>TypeError): (?P<function>Trainer\.(training_step|compute_loss)|(\w+Trainer|Accelerator|DeepSpeed\w+|EngineArgs|\w+Mixin|\w+RotaryEmbedding|(Qwen|Llama|Gemma|Mistral)\w+(Attention|Layer))\.\w+|(\w+\.)?_[a-z]\w+|seed_worker|\w*get_batch_samples|hf_hub_download|snapshot_download|FormatCode)\(\) (got an unexpected keyword|got multiple values|missing \d+ required positional|takes .* positional argument)'
      - '^(?P<exception>TypeError): (?P<function>\w*flash_attn\w*|scaled_dot_product_attention)\(\) (got an unexpected keyword|takes .* positional)'
      - '^(?P<exception>TypeError): (?P<function>mel|resample|pad_center|stft|melspectrogram|mfcc)\(\) takes [01] positional arguments? but'
    unless: 'Did you mean|Trainer\.__init__'
    blames: recompute
    summary: '{function} is called with other arguments than it takes, as when a library has changed under the code that extends it.'
    hint: *other-version
    matches: 'TypeError: MyTrainer.log() takes 2 positional arguments but 3 were given'
    misses: 'TypeError: Net.__init__() takes 2 positional arguments but 3 were given'

  - id: libraries-disagree
    cause: environment
    weight: bug
    match:
      - '^(?P<exception>TypeError): .*(got an unexpected keyword argument|missing \d+ required positional|takes (from \d+ to )?\d+ positional arguments? but)'
      - "^(?P<exception>AttributeError): (module '|type object '|'\\w*(Trainer|Cache|Tokenizer\\w*|Attention)' object )"
      - '^(?P<exception>NameError): '
      - '^(?P<exception>AttributeError): _\w+$'
    # The last frame is in an installed package, and does not just pass on the script's arguments or call the script back.
    context: '((site|dist)-packages|transformers_modules|unsloth_compiled_cache)[/\\][^\n]*(", line \d+[^\n]*\n([^\n"*]*\n){0,6}|\.py(:\d+,)? in [^\n]*\n((\d|-+>|\(\.\.\.\))[^\n]*\n)*)(Type|Attribute|Name)Error: '
    unless: '\b(forward|__getitem__|__len__|\w+_step|on_\w+|\w*collat\w*|\w+_fn|compute_metrics|<lambda>|main)\(\)|__main__|<locals>'
    blames: recompute
    summary: One installed package uses another in a way that its version does not allow.
    hint: Install the versions in the project's requirements, or upgrade the packages in the traceback together, as in `pip install -U transformers accelerate peft trl`.
    matches:
      - "  File \"/env/site-packages/peft/model.py\", line 9, in load\n    fetch(name, token=token)\nTypeError: fetch() got an unexpected keyword argument 'token'"
      - "  File \"/env/site-packages/peft/model.py\", line 9, in step\n    n = cache.seen\nAttributeError: 'PagedCache' object has no attribute 'seen'"
    misses:
      - "  File \"/env/site-packages/fire/core.py\", line 9, in call\n    fn(*args, **kwargs)\nTypeError: train() got an unexpected keyword argument 'lr'"
      - "  File \"/env/site-packages/a/b.py\", line 9, in call\n    run()\n  File \"train.py\", line 3, in run\n    modle()\nNameError: name 'modle' is not defined"

  - id: package-wanted
    cause: environment
    weight: bug
    match:
      - '^(?:\w+\.)*(?P<exception>(?:Value|Runtime|Assertion|OS|NotImplemented)Error|Exception): .*(?i:(backend|library|package) is required|requires (the )?\S+ (library|package)|requires \W?[a-z][\w-]+ ?(>=|==) ?\d+\.\d|please (upgrade|update) (your |to )?\W?(transformers|torch|peft|accelerate|trl|diffusers|bitsandbytes|deepspeed|datasets|vllm))'
      - "^(?P<exception>ValueError): (Couldn't instantiate the backend tokenizer|Converting from .*Tiktoken failed|`\\.to` is not supported for `4-bit`)"
    unless: '(?i)gpu|cuda|capability|bf16|bfloat16'
    summary: A library needs a package that is not installed, or not in a version that fits.
    hint: Install or upgrade what the message names, with `pip install -U PACKAGE`, then `trainctl retry {job}`.
    matches: ['ValueError: The scipy package is required for this loss.', 'RuntimeError: This optimizer requires torchao>=0.4']
    misses: 'ValueError: A label is required for each sample'
