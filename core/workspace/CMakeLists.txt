trainctl_layer(workspace USES settings HIDES os)
trainctl_embed_files(workspace "${PROJECT_SOURCE_DIR}/daemon/hook/*.py" hook.inc)
trainctl_embed_files(workspace "${PROJECT_SOURCE_DIR}/daemon/notebook/*.py" notebook_python.inc)
trainctl_embed_files(workspace "${PROJECT_SOURCE_DIR}/daemon/notebook/*.sh" notebook_shell.inc)
