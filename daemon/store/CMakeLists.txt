trainctl_layer(store USES model HIDES dep::sqlite)
