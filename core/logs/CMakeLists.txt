trainctl_layer(logs USES job HIDES attempt dep::re2)
