trainctl_layer(config USES model HIDES dep::yaml)
trainctl_embed(config "${CMAKE_CURRENT_SOURCE_DIR}/knobs.yaml" knobs.inc)
