trainctl_layer(attempt USES os)
