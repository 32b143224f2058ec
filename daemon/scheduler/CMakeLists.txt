trainctl_layer(scheduler USES job)
