trainctl_layer(recovery USES model)
