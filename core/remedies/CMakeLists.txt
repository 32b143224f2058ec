trainctl_layer(remedies USES job)
