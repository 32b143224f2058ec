trainctl_layer(scheduling USES model)
