trainctl_layer(executors USES job runtime os attempt HIDES dep::process)
