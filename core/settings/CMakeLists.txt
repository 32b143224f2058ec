trainctl_layer(settings USES jobfile HIDES dep::toml dep::re2)
set_source_files_properties(toml.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
trainctl_embed_files(settings "${PROJECT_SOURCE_DIR}/config/frameworks" frameworks.inc)
