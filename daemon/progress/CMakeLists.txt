trainctl_layer(progress USES model HIDES attempt output platform)
