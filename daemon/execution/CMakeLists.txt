trainctl_layer(execution USES model runtime platform attempt HIDES dep::process)
