trainctl_layer(workspace
  SOURCES checkpoints.cpp code.cpp completeness.cpp devices.cpp hook.cpp identity.cpp
          inspection.cpp invocation.cpp library_search.cpp mirror.cpp outputs.cpp
  USES model knobs
  HIDES platform)
trainctl_embed_files(workspace "${PROJECT_SOURCE_DIR}/client/python/hook/*.py" hook.inc)
