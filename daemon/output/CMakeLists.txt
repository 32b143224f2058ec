trainctl_layer(output HIDES dep::re2)
