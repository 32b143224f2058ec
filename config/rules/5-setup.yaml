# What is installed, and compiling it. No retry helps with these.
rules:
  - id: nvcc-host-compiler
    cause: build
    match:
      - 'nvcc fatal.*host compiler.*not supported'
      - 'unsupported (GNU|clang|Microsoft Visual Studio) version|is greater than the maximum required version by CUDA'
    summary: nvcc does not support this version of the host compiler.
    hint: Use a compiler that this CUDA version supports (nvcc -ccbin PATH; on macOS, older Xcode command line tools through xcode-select), or a newer CUDA.
    matches:
      - "nvcc fatal   : The version ('80100') of the host compiler ('Apple clang') is not supported"
      - 'host_config.h:139:2: error: #error -- unsupported GNU version! gcc versions later than 11 are not supported!'
    misses: "nvcc fatal   : Unsupported gpu architecture 'compute_30'"

  - id: openmp-missing
    cause: build
    match: "(library not found for|cannot find|unable to find library) -lg?omp\\b|library 'g?omp' not found|unsupported option '-fopenmp'"
    summary: The build needs the OpenMP runtime (-lgomp), which this toolchain lacks.
    hint: Apple's clang comes without it. Install it (brew install libomp, and link with -lomp), build with GCC, or drop -lgomp from the link options.
    matches: ['ld: library not found for -lgomp', '/usr/bin/ld: cannot find -lgomp: No such file or directory']
    misses: 'ld: library not found for -lssl'

  - id: relocation-overflow
    cause: build
    match: 'relocation truncated to fit|relocation R_\w+ out of range|PC-relative offset overflow'
    summary: The library being linked has grown past the 2 GiB that its relocations can span, usually from code for too many GPU architectures.
    hint: Build for your own GPU only (CUDA_ARCH in MXNet's config.mk, or CMAKE_CUDA_ARCHITECTURES), turn off debug information, or compress the GPU code with -Xfatbin -compress-all.
    matches: "crtstuff.c:(.text+0x3): relocation truncated to fit: R_X86_64_PC32 against `.tm_clone_table'"
    misses: './train: relocation error: libx.so: symbol foo version V2 not defined'

  - id: link-error
    cause: build
    match: 'undefined reference to|Undefined symbols for architecture|library not found for -l|: cannot find -l|multiple definition of|recompile with -fPIC|error LNK\d+|linker command failed|ld(\.\w+)?: error: '
    survivable: true
    summary: The linker could not find a library or a symbol.
    hint: Install the library's development files, or add its folder with -L.
    matches: '/usr/bin/ld: cannot find -lhdf5'
    misses: 'ImportError: /opt/x.so: undefined symbol: foo'

  - id: compiler-missing
    cause: build
    match:
      - 'CUDA_HOME (environment variable is not set|does not exist)|Ninja is required to load|Failed to find C(\+\+)? compiler|No working C\+\+ compiler|Unknown CUDA arch|Microsoft Visual C\+\+ \S+ (or greater )?is required|No CMAKE_\w+_COMPILER could be found'
      - "detected CUDA version \\(.*\\) mismatches|Installed CUDA version .* does not match the version torch|No such file or directory: '\\S*nvcc'|unable to execute '|error trying to exec 'cc1|cannot execute .{1,3}cc1"
      - 'Unable to JIT load the \w+ op|Compiler: \S+ is not found|ninja is required to build|nvcc not found'
      - 'unable to compile CUDA op\(s\)|are being compiled with a version of Cuda that does not match'
      - 'Could not find a supported installation of MSVC|No CUDA toolkit found\. gsplat'
    summary: The job compiles native code, and a compiler that fits was not found.
    hint: Install what the message names (`sudo apt install build-essential`, `pip install ninja`), or the CUDA toolkit of the version that the framework was built with, and then `trainctl retry {job} --set env.CUDA_HOME=FOLDER --resume`.
    matches:
      - 'OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA install root.'
      - 'MissingCUDAException: Unable to run nvcc, unable to compile CUDA op(s)'
    misses: "No CUDA runtime is found, using CUDA_HOME='/usr/local/cuda'"

  - id: compile-error
    cause: build
    match:
      - '\.(c|cc|cpp|cxx|cu|cuh|h|hpp|inl|tcc|pyx)(:\d+(:\d+)?|\(\d+(,\d+)?\)) ?: (fatal |catastrophic )?error\b'
      - '^(nvcc|ptxas) fatal|errors? detected in the compilation of|Error (building extension|compiling objects for extension|compiling Cython file)|(gcc|g\+\+|c\+\+|clang|cc1plus): (fatal |internal compiler )?error'
      - "error: command '\\S+( \\S+)*' failed|(CalledProcessError|its traceback\\)): Command '\\['[^']*\\b(?i:(gcc|tcc|cc|cl|[gc]\\+\\+|clang(\\+\\+|-cl)?|nvcc|hipcc|icpx|ninja|cmake|make)(-\\d+)?(\\.exe)?)',|C\\+\\+ compile error|CompileException: |NVRTC_ERROR_COMPILATION"
      # A compiler's own words, without the file's name before them.
      - '^error: .*(only allowed in C99|was not declared in this scope|undeclared (identifier|\(first use)|no member named|-std=)|^Assembler messages:|: Assembler messages:'
    unless: 'OpenCV\('
    survivable: true
    summary: Native code failed to compile.
    hint: The first error is the one to fix. Check that this source supports your compiler and CUDA versions.
    matches: ['./kernels.cu.h(271): error: initializer not allowed for shared variable', "subprocess.CalledProcessError: Command '['/usr/bin/gcc', 'main.c']' returned non-zero exit status 1."]
    misses: 'kernels.cu(12): warning: variable "x" was declared but never referenced'

  - id: undefined-symbol
    cause: environment
    match:
      - '(?:symbol lookup error|\w+Error): (?P<library>[^:]+): undefined symbol: (?P<symbol>[\w.$@]+)'
      - '(?P<library>[^\s:]+): undefined symbol: (?P<symbol>[\w.$@]+)'
      - 'dlopen\((?P<library>[^,]+),.*(?:Symbol not found:|symbol not found in flat namespace) [''(]?(?P<symbol>[\w.$]+)'
      - '(?P<library>dyld)\S* .*Symbol not found: (?P<symbol>[\w.$]+)'
      - '(?P<library>[^\s:]+): symbol (?P<symbol>[\w.$]+),? version \S+ not defined'
    blames: library_path
    survivable: true
    summary: '{library} needs the symbol {symbol}, which no loaded library defines.'
    hint: It was built against another version or configuration of a library than the one loaded now. See which it loads (ldd; on macOS, otool -L), remove stale copies from the loader's path, and rebuild both from one clean tree.
    matches:
      - 'ImportError: /opt/caffe/python/caffe/_caffe.so: undefined symbol: _ZN5caffe3NetIfE7ForwardEPf'
      - 'ImportError: dlopen(/opt/x/_C.so, 2): Symbol not found: __ZN3c105Error4whatEv'
    misses: "(.init+0x7): relocation truncated to fit: R_X86_64_PC32 against undefined symbol `__gmon_start__'"

  - id: opencv-needs-graphics
    cause: environment
    match: '(?P<library>libGL\.so\.1|libgthread-2\.0\.so\.0|libglib-2\.0\.so\.0): cannot open shared object file'
    survivable: true
    summary: The library {library} could not be loaded.
    hint: Run `sudo apt install libgl1 libglib2.0-0`. If it is OpenCV that wants it, opencv-python-headless in place of opencv-python does without.
    matches: 'ImportError: libGL.so.1: cannot open shared object file: No such file or directory'
    misses: 'ImportError: libhdf5.so.103: cannot open shared object file: No such file or directory'

  - id: library-missing
    cause: environment
    match:
      - '(?P<library>[\w.+-]+): cannot open shared object file'
      - 'Library not loaded: (?P<library>\S+)'
      - 'Library \((?P<library>\S+)\) could not be loaded'
      - 'Error loading "(?P<library>[^"]+)" or one of its dependencies'
    unless: 'dlerror: '
    survivable: true
    summary: The library {library} could not be loaded.
    hint: Install the package that provides it, or name its folder with `trainctl retry {job} --set env.LD_LIBRARY_PATH=FOLDER --resume`.
    matches: 'ImportError: libhdf5.so.103: cannot open shared object file: No such file or directory'
    misses: 'ImportError: libcudart.so.7.5: cannot open shared object file: No such file or directory'

  - id: cpu-lacks-instructions
    cause: environment
    match: "^Illegal instruction|\\d+ [Ii]llegal (hardware )?instruction|Fatal Python error: Illegal instruction|instructions, but these aren't available|built using AVX instructions, which|Signals\\.SIGILL|exitcode\\W+-4\\b"
    summary: A library was built for instructions that this CPU does not have.
    hint: Install a build for this CPU (one without AVX, or for the right architecture).
    matches: 'Illegal instruction (core dumped)'
    misses: 'I cpu_feature_guard.cc:141] Your CPU supports instructions that this TensorFlow binary was not compiled to use: AVX2'

  - id: openmp-twice
    cause: environment
    match: 'OMP: Error #15|(?i:Intel (one)?MKL FATAL ERROR)'
    summary: The OpenMP or MKL runtimes that the job's libraries load do not fit together.
    hint: Install NumPy and the framework from one source (all pip, or all conda), so that they share one runtime. KMP_DUPLICATE_LIB_OK=TRUE silences the check, at the risk of wrong results.
    matches: 'OMP: Error #15: Initializing libiomp5.dylib, but found libomp.dylib already initialized.'
    misses: 'OMP: Info #276: omp_set_nested routine deprecated'

  - id: binary-mismatch
    cause: environment
    match:
      - "version [`']\\w+_[\\d.]+' not found|may indicate binary incompatibility|wrong ELF class|invalid ELF header|incompatible architecture|Exec format error|cannot execute binary file|Bad CPU type|static TLS|DLL load failed"
      - "compiled against (API|ABI) version|Unable to convert function return value to a Python type|initialization of \\w+ failed without raising|Fatal Python error: (init_\\w+|Py_Initialize|initfsencoding)|operator \\w+::\\w+ does not exist|No such operator \\w+::|Couldn't load custom C\\+\\+ ops|compiled with different CUDA"
      - 'Could not find CUDA driver entry point'
      - 'DeepSpeed ops were compiled and installed with a different version|refusing to mix ROCm installations|does not point to a valid libamdhip'
      - "'_OpNamespace' ('\\w+' )?object has no attribute|Only a single TORCH_LIBRARY can be used|installation may be too old|PY_SSIZE_T_CLEAN macro|Metaclasses with custom tp_new|Couldn't build proto file into descriptor pool|A type extension with name \\S+ already defined"
      - 'TypeError: \w*(fwd|bwd|_forward|_backward)\w*\(\): incompatible function arguments'
    blames: library_path
    survivable: true
    summary: A compiled library does not fit this system, or the other libraries in use.
    hint: Reinstall it in this environment, in the version that goes with the framework, or build it on this machine.
    matches: ["ImportError: /lib/libstdc++.so.6: version `GLIBCXX_3.4.29' not found", 'RuntimeError: operator torchvision::nms does not exist', "AttributeError: '_OpNamespace' '_C' object has no attribute 'rms_norm'"]
    misses: "KeyError: 'version not found'"

  - id: xla-lacks-cuda-tools
    cause: environment
    match: "libdevice not found|Can't find libdevice|Couldn't (invoke|find) ptxas|Failed to launch ptxas|ptxas exited with non-zero error code|No PTX compilation provider is available"
    survivable: true
    summary: XLA did not find CUDA's libdevice, or a ptxas that works.
    hint: Install CUDA's compiler (`conda install -c conda-forge cuda-nvcc`), and name the folder that holds nvvm/ with `trainctl retry {job} --set env.XLA_FLAGS=--xla_gpu_cuda_data_dir=FOLDER --resume`.
    matches: 'InternalError: libdevice not found at ./libdevice.10.bc'
    misses: 'InternalError: stream did not block host until done'

  - id: package-versions-clash
    cause: environment
    match:
      - 'Descriptors cannot (not )?be created directly|protobuf\.runtime_version\.VersionError|requires version \S+ of the Protocol Buffer|VersionConflict|DistributionNotFound|PackageNotFoundError|is required for a normal functioning of this module'
      - "(?i)(jaxlib|keras|torch|numpy|transformers|tensorflow)\\b.{0,60}(incompatible with|not yet supported in|requires version|is newer than and incompatible)|MMCV==\\S+ is used but incompatible"
      - "AttributeError: (partially initialized )?module '(numpy|tensorflow|keras|jax|jaxlib|ml_dtypes|torch|PIL|cv2|distutils|collections|scipy|lib|google|pkgutil|setuptools|triton|transformers|accelerate|peft|trl|diffusers|datasets|huggingface_hub|bitsandbytes|deepspeed|pytorch_lightning|lightning|pyarrow|sklearn|matplotlib|inspect|wandb|vllm|xformers|flash_attn|flax|optax|orbax|mlx|timm|pandas|gym|mmcv|ray|importlib|numba)[\\w.]*' has no attribute"
      - "CUDA Setup failed despite|Distributed package doesn't have \\w+ built in|Unsupported model IR version|Could not find a version that satisfies|ResolutionImpossible|Conda[A-Za-z]*Error|EnvironmentNameNotFound|no display name and no"
      - 'Mismatched NCCL version|without libuv support|Op \w+ does not has any binary'
      - "AttributeError: module (\\w[\\w.]* has no attribute|'\\w+\\.(csrc|_C|_ext|ops)' has no attribute)|doesn.t follow PyTorch.s LRScheduler API|Unsloth: Please file a bug report|validation errors? for DeepSpeed\\w+Config"
      - "is already used by a Transformers config|Unable to compare versions for|packaging\\.version\\.InvalidVersion|AttributeError: Can't get attribute '\\w+' on <module '[\\w.]+' from '[^']*(site|dist)-packages"
      - 'is not a known BitGenerator module'
    unless: "module 'torch\\.(nn|optim)"
    survivable: true
    summary: The installed packages' versions do not fit each other, or the script.
    hint: Install the versions in the project's requirements (`pip install -r requirements.txt`); `pip check` may show which is wrong.
    matches:
      - 'TypeError: Descriptors cannot be created directly.'
      - "AttributeError: module 'jax' has no attribute 'tree_map'"
      - 'AttributeError: module transformers has no attribute AbcModel'
      - "ValueError: 'abc2' is already used by a Transformers config, pick another name."
    misses: "AttributeError: 'NoneType' object has no attribute 'shape'"

  - id: module-lacks-name
    cause: environment
    weight: bug
    match: "^AttributeError: module '(?P<module>[\\w.]+)' has no attribute '(?P<name>\\w+)'"
    # Not the names that projects give their own modules, nor the standard library's everyday ones.
    unless: "module '(torch\\.(nn|optim)|__main__|(src|utils?|configs?|cfg|models?|data|datasets?|train|main|args|options|losse?s?|networks?|os|posixpath|sys|time|datetime|math|random|json|glob|re|shutil|logging|argparse|pathlib|copy|pickle|tqdm)\\b)|Did you mean"
    summary: The module {module} has no {name}, so it is probably another version or build than the code expects.
    hint: Install the versions in the project's requirements (`pip install -r requirements.txt`), and rebuild its extensions. If that line is your own, check its spelling, and that no file of yours has the module's name.
    matches: "AttributeError: module 'splat_ops' has no attribute 'project'"
    misses: ["AttributeError: module 'models' has no attribute 'Resnet'", "AttributeError: module 'torch.nn' has no attribute 'Linaer'"]

  - id: papermill-missing
    cause: environment
    match: '^trainctl: papermill is not installed'
    summary: The notebook needs papermill, which is not installed where the job runs.
    hint: Run `pip install papermill ipykernel`, or activate the environment that has them, and submit again.
    matches: 'trainctl: papermill is not installed for any Python on the PATH (/usr/bin:/bin)'
    misses: 'Successfully installed papermill-2.6.0'

  - id: notebook-kernel-missing
    cause: environment
    match: '^trainctl: the kernel (?P<kernel>.+?) (?P<problem>is not installed|cannot be started)'
    summary: The notebook's kernel, {kernel}, {problem} where the job runs.
    hint: '`jupyter kernelspec list` shows the kernels, and `--set kernel=NAME` chooses one; `pip install ipykernel` adds python3.'
    matches: 'trainctl: the kernel conda-env-ml-py is not installed; those here are: python3'
    misses: 'trainctl: the kernel ended in cell 3'

  - id: package-missing
    cause: environment
    weight: bug
    # Only names that are those of their packages on PyPI. Any other may be the project's own, and a stranger's there.
    match: "(?:Error|python[\\d.]*): No module named '?(?P<module>torch|torchvision|torchaudio|torchmetrics|tensorflow|keras|jax|flax|optax|numpy|scipy|pandas|matplotlib|seaborn|tqdm|h5py|transformers|accelerate|peft|trl|diffusers|timm|einops|safetensors|sentencepiece|tiktoken|bitsandbytes|deepspeed|lightning|pytorch_lightning|ultralytics|albumentations|pycocotools|librosa|soundfile|omegaconf|wandb|tensorboard|tensorboardX|mlflow|xgboost|lightgbm|gymnasium)'?$"
    summary: The Python module {module} is not installed where the job runs.
    hint: Run `pip install {module}`, then `trainctl retry {job}`. Or activate the right environment and submit again; a job keeps the environment that it was submitted in.
    matches: "ModuleNotFoundError: No module named 'timm'"
    misses: "ModuleNotFoundError: No module named 'timm.layers'"

  - id: module-moved
    cause: environment
    weight: bug
    match: "Error: No module named '(?P<module>(?P<package>torch|torchvision|tensorflow|keras|jax|numpy|scipy|pandas|transformers|accelerate|peft|trl|diffusers|timm|triton|deepspeed|vllm|pytorch_lightning|huggingface_hub)\\.[\\w.]+)'$"
    summary: The installed version of {package} has no module {module}.
    hint: The code is for an older or a newer {package}. Install the version in the project's requirements (`pip install -r requirements.txt`), or upgrade the package that imports it.
    matches: "ModuleNotFoundError: No module named 'torch._six'"
    misses: "ModuleNotFoundError: No module named 'models.resnet'"

  - id: own-module-missing
    cause: user_error
    weight: bug
    match: "Error: No module named '(?P<module>(scripts|src|utils?|configs?|tools|lib|library|modules|core|train|training)(\\.[\\w.]+)?)'$"
    summary: Python did not find the project's own module {module}.
    hint: Start the script from the project's top folder as a module (`python -m FOLDER.SCRIPT`), or run `trainctl retry {job} --set env.PYTHONPATH=. --resume`. A package of the same name may hide it, and `git submodule update --init` fetches a submodule.
    matches: "ModuleNotFoundError: No module named 'scripts.rl'"
    misses: "ModuleNotFoundError: No module named 'utilspie'"

  - id: module-missing
    cause: environment
    weight: bug
    match: '(?:Error|python[\d.]*): No module named ''?(?P<module>[\w.]+)'
    summary: The Python module {module} is not installed where the job runs.
    hint: Install its package (cv2 is opencv-python, sklearn scikit-learn, PIL pillow, yaml pyyaml), or activate the right environment and submit again. If it is the project's own, run `git submodule update --init`, or `trainctl retry {job} --set env.PYTHONPATH=. --resume`.
    matches: "ModuleNotFoundError: No module named 'models'"
    misses: "AttributeError: 'Net' object has no attribute 'fc3'"

  - id: module-run-as-script
    cause: user_error
    weight: bug
    match: '^ImportError: attempted relative import (with no known parent package|beyond top-level package)'
    summary: The file belongs to a package, and was started as a script.
    hint: Start it from the project's top folder as a module, with `python -m PACKAGE.MODULE`, or start the project's own entry script.
    matches: 'ImportError: attempted relative import with no known parent package'
    misses: "ImportError: cannot import name 'Net' from 'models'"

  - id: import-failed
    cause: environment
    weight: bug
    match:
      - '^(ImportError|ModuleNotFoundError)(:|$)|^RuntimeError: Failed to import |UnsatisfiedLinkError|NoClassDefFoundError|NoSuchKernel|there is no package called'
      - '^ray\.exceptions\.RayTaskError\((Import|ModuleNotFound)Error\)|^(\w+\.)+\w*ImportError: '
    blames: library_path
    summary: A package could not be loaded.
    hint: Install what the message names. If a name cannot be imported, that package is older or newer than the code expects; install the project's versions (`pip install -r requirements.txt`), or upgrade it with the package that imports it.
    matches:
      - "ImportError: cannot import name 'AdamW' from 'transformers'"
      - 'ray.exceptions.RayTaskError(ImportError): ray::Runner.run()'
    misses: 'Ignoring ImportError: no plotting'

  - id: program-missing
    cause: environment
    weight: bug
    match: "^FileNotFoundError: .* directory: '(?P<program>[^']+)'"
    context: '_execute_child'
    summary: The job tried to run {program}, which is not installed or not on its PATH.
    hint: Install it, or add its folder to PATH and submit again.
    matches: "  File \"subprocess.py\", line 1951, in _execute_child\n    raise error\nFileNotFoundError: [Errno 2] No such file or directory: 'ffmpeg'"
    misses: "FileNotFoundError: [Errno 2] No such file or directory: 'train.csv'"

  - id: known-program-missing
    cause: environment
    weight: bug
    match: "^FileNotFoundError: .* directory: '(?P<program>ffmpeg|ffprobe|ldconfig|git|nvidia-smi|ninja|cmake|java|sox|espeak|unzip|wget|curl|colmap|python3?|torchrun|accelerate|deepspeed|mpirun|pdsh)'"
    summary: The job tried to run {program}, which is not installed or not on its PATH.
    hint: Install it, or add its folder to PATH and submit again.
    matches: "FileNotFoundError: [Errno 2] No such file or directory: 'ffprobe'"
    misses: "FileNotFoundError: [Errno 2] No such file or directory: 'ffprobe.txt'"

  - id: command-missing
    cause: environment
    weight: weak
    match:
      - '(?P<program>[^\s:]+): command not found$'
      - 'command not found: (?P<program>\S+)$'
      - '^\S*(?:sh|slurm_script): (?:line )?\d+: (?P<program>[^:]+): (?:not found|No such file or directory|Permission denied)$'
      - '(?P<program>[^\s:]+): bad interpreter'
      - '(?:env: |execve\(\): )(?P<program>[^:]+): (?:No such file or directory|Permission denied)'
    unless: ': -[\w-]+: (command )?not found$'
    survivable: true
    summary: The shell could not find or use {program}.
    hint: Check its spelling and permissions. Relative paths start from `workdir`, and programs are looked for on the PATH that the job was submitted with.
    matches: ['bash: line 1: pyhton: command not found', 'bash: line 1: ./train.sh: No such file or directory']
    misses: "job.sh: line 2: module: command not found\nKeyError: 'lr'"

  - id: deepspeed-optimizer-not-built
    cause: build
    weight: weak
    anywhere: true
    match: "^AttributeError: 'DeepSpeedCPUAdam' object has no attribute 'ds_opt_adam'"
    summary: DeepSpeed could not build its optimiser for the CPU.
    hint: The first error above this line says why. `ds_report` shows whether the CUDA toolkit fits PyTorch's.
    matches: "Exception ignored in: <function DeepSpeedCPUAdam.__del__>\nAttributeError: 'DeepSpeedCPUAdam' object has no attribute 'ds_opt_adam'"
    misses: "AttributeError: 'DeepSpeedCPUAdam' object has no attribute 'lr'"

  - id: build-stopped
    cause: build
    weight: weak
    match:
      - 'make(\[\d+\])?: \*\*\* |ninja: (build stopped|error)|Build did NOT complete successfully|CMake Error|ld returned 1 exit status|^compilation terminated|configure: error'
      - 'Failed (building wheel|to build)|Could not build wheels|subprocess-exited-with-error|[cC]ompilation of rule .* failed|could not compile'
      - '^FAILED: (\[code=\d+\] )?\S+\.(o|so|obj)\b'
    summary: A build failed.
    hint: The first error above this line is the one to fix.
    matches:
      - 'make: *** [Makefile:12: all] Error 2'
      - 'FAILED: fused_ops.cuda.o'
    misses: "make: Nothing to be done for 'all'."
