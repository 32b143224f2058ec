trainctl_layer(notify USES model HIDES output platform progress)
