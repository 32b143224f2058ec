trainctl_layer(store USES model HIDES platform dep::sqlite)
