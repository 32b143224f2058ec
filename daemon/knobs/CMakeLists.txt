trainctl_layer(knobs USES model config)
