trainctl_layer(os)
