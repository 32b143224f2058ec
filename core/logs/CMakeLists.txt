trainctl_layer(logs USES job HIDES attempt settings dep::re2)
