trainctl_layer(executors USES attempt job runtime)
