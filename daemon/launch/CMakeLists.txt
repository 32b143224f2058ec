trainctl_layer(launch USES attempt workspace HIDES remedies)
trainctl_embed_files(launch "${PROJECT_SOURCE_DIR}/daemon/hook" hook.inc)
trainctl_embed_files(launch "${PROJECT_SOURCE_DIR}/daemon/notebook" notebook.inc)
