trainctl_layer(protocol USES base)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS TRAINCTL_VERSION="${PROJECT_VERSION}")
