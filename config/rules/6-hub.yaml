# The Hugging Face Hub.
rules:
  - id: hub-access-needed
    cause: user_error
    match: 'GatedRepoError|Cannot access gated repo|trying to access a gated repo|is a gated dataset'
    survivable: true
    summary: The model or data set is gated, and the job is not logged in to an account with access.
    hint: Accept its terms on its page on the Hub, run `hf auth login` (or `huggingface-cli login`), then `trainctl retry {job}`. A fine-grained token must allow gated repositories.
    matches: ['huggingface_hub.errors.GatedRepoError: 401 Client Error.', 'OSError: You are trying to access a gated repo.']
    misses: 'huggingface_hub.errors.RepositoryNotFoundError: 404 Client Error.'

  - id: hub-name-lacks-owner
    cause: environment
    match: "Repository id must be 'namespace/name'"
    summary: The installed huggingface_hub no longer takes a name without its owner.
    hint: Write the full name that its page on the Hub shows, such as Salesforce/wikitext for wikitext.
    matches: "Repository id must be 'namespace/name', got 'imdb'."
    misses: 'huggingface_hub.errors.RepositoryNotFoundError: 404 Client Error.'

  - id: hub-offline
    cause: user_error
    match: 'outgoing traffic has been disabled|OfflineModeIsEnabled'
    survivable: true
    summary: The job is set to stay offline, and a file that it needs is not in the Hub's cache.
    hint: Fetch it first with `hf download NAME`, under the same HF_HOME; or turn off HF_HUB_OFFLINE and `local_files_only`.
    matches: 'huggingface_hub.errors.LocalEntryNotFoundError: Cannot find the requested files in the disk cache and outgoing traffic has been disabled.'
    misses: 'huggingface_hub.errors.LocalEntryNotFoundError: An error happened while trying to locate the file on the Hub'

  - id: hub-transfer-missing
    cause: environment
    match: "Fast download using 'hf_transfer' is enabled"
    summary: HF_HUB_ENABLE_HF_TRANSFER is set, and hf_transfer is not installed.
    hint: Run `pip install hf_transfer`, or `trainctl retry {job} --set env.HF_HUB_ENABLE_HF_TRANSFER=0 --resume`.
    workaround: &no-hf-transfer {set: {HF_HUB_ENABLE_HF_TRANSFER: 0}, keeps_result: true}
    matches: "ValueError: Fast download using 'hf_transfer' is enabled (HF_HUB_ENABLE_HF_TRANSFER=1) but 'hf_transfer' package is not available in your environment."
    misses: "UserWarning: 'hf_transfer' does not support `proxies`: falling back to regular download method"

  - id: hub-transfer-failed
    cause: network
    match: ['An error occurred while downloading using .hf_transfer', '^Exception: ']
    context: 'An error occurred while downloading using .hf_transfer'
    survivable: true
    summary: A download from the Hub failed in hf_transfer, which does not resume.
    hint: &fetch-first Check the connection, or fetch it before the job with `hf download NAME`.
    workaround: *no-hf-transfer
    matches: 'RuntimeError: An error occurred while downloading using `hf_transfer`. Consider disabling HF_HUB_ENABLE_HF_TRANSFER for better error handling.'
    misses: 'Exception: no data'

  - id: hub-xet-failed
    cause: network
    match: 'CAS (service|Client) [eE]rror|Error: .*(cas-server|transfer)\.xethub\.hf\.co|Data processing error: .*(Reqwest|File reconstruction)'
    survivable: true
    summary: A download from the Hub failed in its Xet back end.
    hint: *fetch-first
    workaround: {set: {HF_HUB_DISABLE_XET: 1}, keeps_result: true}
    matches: 'RuntimeError: Data processing error: CAS service error : Reqwest Error: HTTP status server error (500 Internal Server Error)'
    misses: 'RuntimeError: Data processing error: CAS service error : IO Error: No space left on device (os error 28)'

  - id: hub-gave-nothing
    cause: network
    weight: likely
    # Transformers has these words for a folder that lacks the file too, so only names that are surely the Hub's count.
    match: "^OSError: Can't load (the )?(tokenizer|model|configuration|feature extractor|image processor|config) (for|of) '(?P<name>(openai|laion|google[\\w-]*|facebook\\w*|meta-llama|microsoft|Qwen|stabilityai|runwayml|CompVis|black-forest-labs|mistralai|deepseek-ai|nvidia|BAAI|THUDM|EleutherAI|Salesforce|sentence-transformers|unsloth)/[\\w.-]+|(distil|xlm-)?(bert|roberta|t5)-(small|base|large)(-(un)?cased|-chinese)?|gpt2)'"
    survivable: true
    summary: The files of {name} were not in the Hub's cache, and could not be fetched.
    hint: Check the connection and the proxy, and that the work folder has no folder of that name. Or fetch it where there is a connection, with `hf download {name}`.
    matches: "OSError: Can't load tokenizer for 'google/flan-t5-base'. If you were trying to load it from 'https://huggingface.co/models', make sure"
    misses: "OSError: Can't load tokenizer for 'out/checkpoint-5'. If you were trying to load it from 'https://huggingface.co/models', make sure"

  - id: hub-unreachable
    cause: network
    match: "(?i)couldn.t (connect to|reach) .?https://huggingface\\.co|host='huggingface\\.co'.*Max retries exceeded|LocalEntryNotFoundError: "
    unless: '(?i)thrown while requesting|retrying|CERTIFICATE_VERIFY_FAILED'
    survivable: true
    summary: The job could not reach the Hugging Face Hub.
    hint: Check the connection and the proxy. Or fetch it where there is one, with `hf download NAME`, and run `trainctl retry {job} --set env.HF_HUB_OFFLINE=1 --resume`.
    matches: "OSError: We couldn't connect to 'https://huggingface.co' to load the files, and couldn't find them in the cached files."
    misses: "ConnectionError: Couldn't reach https://example.org/data.zip"
