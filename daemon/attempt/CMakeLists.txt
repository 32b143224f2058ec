trainctl_layer(attempt USES platform)
