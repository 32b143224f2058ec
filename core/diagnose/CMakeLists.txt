trainctl_layer(diagnose USES jobfile logs HIDES dep::re2 Boost::headers)
trainctl_embed_files(diagnose "${PROJECT_SOURCE_DIR}/config/rules" rules.inc)
