trainctl_layer(store USES job HIDES os dep::sqlite)
