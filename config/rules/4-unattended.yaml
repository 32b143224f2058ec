# What works at a prompt and not in a queue: terminals, questions, logins and a shell's functions.
rules:
  - id: container-needs-terminal
    cause: environment
    match: 'the input device is not a TTY|cannot attach stdin to a TTY-enabled container'
    summary: The container was asked for with `-it`, and a job has no terminal.
    hint: Take `-it` or `-t` out of the `docker` command; `docker compose` takes `-T`.
    workaround: &terminal {terminal: true, keeps_result: true}
    matches: ['the input device is not a TTY', 'cannot attach stdin to a TTY-enabled container because stdin is not a terminal']
    misses: 'docker: Error response from daemon: No such image'

  - id: terminal-size-unknown
    cause: environment
    weight: bug
    match: "^ValueError: (not enough values to unpack \\(expected 2, got 0\\)|need more than 0 values)|^IndexError: list index out of range|CalledProcessError: Command '.{0,12}stty"
    context: 'stty.{1,4}size[^\n]*\n([^\n]*\n){0,8}(\w+\.)?(Value|Index|CalledProcess)Error|CalledProcessError[^\n]*stty'
    summary: The script asks `stty` for the terminal's size, and a job has no terminal.
    hint: Have the script call shutil.get_terminal_size(), which has a default.
    workaround: *terminal
    matches: "stty: 'standard input': Inappropriate ioctl for device\n  File \"bar.py\", line 4, in <module>\n    _, width = os.popen('stty size').read().split()\nValueError: not enough values to unpack (expected 2, got 0)"
    misses: 'ValueError: not enough values to unpack (expected 2, got 0)'

  - id: terminal-missing
    cause: environment
    weight: bug
    match: '^(OSError|IOError|termios\.error): .*(Inappropriate ioctl for device|Operation not supported by device)|^_curses\.error: (no)?cbreak'
    context: 'terminal_size|TIOCGWINSZ|tcgetattr|ttyname|curses'
    summary: The script asks about its terminal, and a job has none.
    hint: Have it check sys.stdout.isatty() first, or call shutil.get_terminal_size(), which has a default.
    workaround: *terminal
    matches: "  File \"t.py\", line 2, in <module>\n    width = os.get_terminal_size().columns\nOSError: [Errno 25] Inappropriate ioctl for device"
    misses: "  File \"t.py\", line 2, in <module>\n    fcntl.ioctl(disk, 1)\nOSError: [Errno 25] Inappropriate ioctl for device"

  - id: remote-code-not-trusted
    cause: user_error
    match: 'contains custom code which must be executed|requires you to execute (custom|the) (code|configuration file|tokenizer file)'
    also: '^(\w+\.)*\w*Error'
    summary: The model or data set comes with code of its own, and a job cannot be asked whether to run it.
    hint: Read that code on the Hub. If you trust it, pass `trust_remote_code=True`, with a fixed `revision`.
    matches: "EOFError: EOF when reading a line\nDuring handling of the above exception, another exception occurred:\nValueError: The repository a/b contains custom code which must be executed to correctly load the model."
    misses: 'The repository a/b contains custom code which must be executed to correctly load the model.'

  - id: question-unanswered
    cause: user_error
    weight: bug
    match: 'EOFError: EOF when reading a line|^(click\.exceptions\.)?Abort$|\[[yY]/[nN]\]:? *Aborted[!.]$|^(bdb\.)?BdbQuit$'
    summary: The program asked a question or stopped in a debugger, and a job has no keyboard; its standard input is empty.
    hint: Give the program the flag that skips the question (often `--yes` or `--overwrite`), or pipe the answer to its standard input, as in `echo y | python train.py`. Take out any breakpoint().
    matches: ['EOFError: EOF when reading a line', 'Overwrite the folder? [y/N]: Aborted!', 'bdb.BdbQuit']
    misses: 'EOFError: Ran out of input'

  - id: question-at-terminal
    cause: user_error
    weight: bug
    match: '^EOFError$'
    context: '\b(input|getpass)\([^\n]*\n([^\n]*\n){0,12}EOFError'
    summary: The program asked a question, and a job has no keyboard; its standard input is empty.
    hint: Give the program the flag that skips the question (often `--yes` or `--overwrite`), or pipe the answer to its standard input, as in `echo y | python train.py`.
    matches: "  File \"t.py\", line 2, in <module>\n    answer = input('Go on? ')\nEOFError"
    misses: "  File \"t.py\", line 2, in <module>\n    message = pipe.recv()\nEOFError"

  - id: terminal-device-missing
    cause: environment
    weight: bug
    match: "No such device or address: '/dev/tty'|/dev/tty: (No such device or address|Device not configured)"
    summary: The program opens its terminal, and a job has none.
    hint: Have it print to its standard output instead.
    workaround: *terminal
    matches: "OSError: [Errno 6] No such device or address: '/dev/tty'"
    misses: "OSError: [Errno 6] No such device or address: '/dev/nvidia0'"

  - id: terminal-kind-unknown
    cause: environment
    weight: bug
    match: 'tput: No value for \$TERM|^TERM environment variable not set\.?$|^_curses\.error: setupterm: could not find terminal'
    survivable: true
    summary: The command asks what kind of terminal it has, and a job has none.
    hint: Give the job a `TERM`, as with `trainctl retry {job} --set env.TERM=xterm`.
    workaround: {terminal: true, set: {TERM: xterm}, keeps_result: true}
    matches: 'tput: No value for $TERM and no -T specified'
    misses: 'tput: unknown terminfo capability'

  - id: conda-not-initialised
    cause: environment
    match: "Run '(conda|mamba) init' before '(conda|mamba) (de)?activate'|shell has not been properly configured to use 'conda (de)?activate'|libmamba Shell not initialized"
    survivable: true
    summary: "`conda activate` needs a shell function that the job's shell does not have."
    hint: Activate the environment before you submit, and leave that out of the command; or write `conda run --no-capture-output -n ENV python …`. In a script, put `eval "$(conda shell.bash hook)"` first.
    matches: ["CondaError: Run 'conda init' before 'conda activate'", "CommandNotFoundError: Your shell has not been properly configured to use 'conda activate'."]
    misses: 'EnvironmentNameNotFound: Could not find conda environment: vision'

  - id: wandb-not-logged-in
    cause: user_error
    match: 'api_key not configured \(no-tty\)|No API key configured\. Use .wandb login|^wandb\.\S*(AuthenticationError|CommError: .*(not logged in|\b401\b))'
    summary: Weights & Biases is not logged in, and a job cannot be asked for the key.
    hint: Run `wandb login`, then `trainctl retry {job}`. `trainctl retry {job} --set env.WANDB_MODE=offline --resume` needs no login.
    workaround: &wandb-offline
      set: {WANDB_MODE: offline}
      keeps_result: true
      note: The run is kept in the folder wandb/. To upload it, run `wandb login` and `wandb sync wandb/offline-run-*`.
    matches:
      - 'wandb.errors.errors.UsageError: api_key not configured (no-tty). call wandb.login(key=[your_api_key])'
      - 'wandb.errors.errors.UsageError: No API key configured. Use `wandb login` to log in.'
    misses: 'wandb: W&B API key is configured. Use `wandb login --relogin` to force relogin'

  - id: wandb-refused
    cause: user_error
    match: '^(wandb: ERROR|wandb\.\S*Error:|CommError:) .*(returned error 40[34]|PERMISSION_ERROR|Error 40[34]: |entity .* not found)'
    survivable: true
    summary: Weights & Biases refused the run, since this account may not write to the entity or project that the job names.
    hint: Put your own entity in the script or its configuration, or run `trainctl retry {job} --set env.WANDB_MODE=offline --resume`.
    matches: 'wandb.errors.errors.CommError: failed to upsert bucket: returned error 403 Forbidden'
    misses: 'wandb: ERROR failed to upsert bucket: returned error 503 Service Unavailable'

  - id: wandb-unreachable
    cause: network
    match: '^(wandb\S*)?CommError: .*(timed out|Timed out|communicating with)'
    survivable: true
    summary: Weights & Biases could not reach its server.
    hint: Check the connection and the proxy, or run `trainctl retry {job} --set env.WANDB_MODE=offline --resume`.
    workaround: *wandb-offline
    matches: 'wandb.errors.errors.CommError: Run initialization has timed out after 90.0 sec.'
    misses: 'wandb: Network error (ConnectionError), entering retry loop.'

  - id: wandb-service-failed
    cause: network
    weight: likely
    match: 'Error communicating with wandb process|^(wandb\.[\w.]+\.)?(WandbServiceConnection|ServicePollForToken|ServiceStart(Timeout|Process|Port))Error\b'
    survivable: true
    summary: Weights & Biases could not reach its own background process.
    hint: A busy machine or a slow shared disk is the usual reason. To train without the tracker, run `trainctl retry {job} --set env.WANDB_MODE=disabled --resume`.
    matches: ['WandbServiceConnectionError: Failed to connect to service on port 4242', 'wandb: ERROR Error communicating with wandb process']
    misses: 'wandb: Waiting for wandb.init()...'

  - id: swanlab-not-logged-in
    cause: user_error
    match: 'Failed to initialize SwanLab in online mode|swanlab\S*KeyFileError: api key not configured'
    summary: SwanLab is not logged in, and a job cannot be asked for the key.
    hint: Run `swanlab login`, then `trainctl retry {job}`.
    workaround:
      set: {SWANLAB_MODE: offline}
      keeps_result: true
      note: To upload the run, run `swanlab login`, and `swanlab sync` with its folder in swanlog/.
    matches: 'RuntimeError: Failed to initialize SwanLab in online mode: no API key was provided, and interactive prompts are disabled.'
    misses: 'swanlab: Syncing run a to the cloud'
