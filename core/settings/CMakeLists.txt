trainctl_layer(settings USES jobfile)
trainctl_embed(settings "${PROJECT_SOURCE_DIR}/config/knobs.yaml" knobs.inc)
