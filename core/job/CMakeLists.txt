trainctl_layer(job USES base)
