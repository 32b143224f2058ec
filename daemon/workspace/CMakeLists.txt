trainctl_layer(workspace USES model knobs HIDES platform)
trainctl_embed_files(workspace "${PROJECT_SOURCE_DIR}/client/python/hook/*.py" hook.inc)
trainctl_embed_files(workspace "${PROJECT_SOURCE_DIR}/client/python/notebook/*.py" notebook_python.inc)
trainctl_embed_files(workspace "${PROJECT_SOURCE_DIR}/client/python/notebook/*.sh" notebook_shell.inc)
