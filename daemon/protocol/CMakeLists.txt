trainctl_layer(protocol USES model)
target_compile_definitions(protocol PRIVATE TRAINCTL_VERSION="${PROJECT_VERSION}")
