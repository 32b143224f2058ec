trainctl_layer(notify USES job HIDES logs os)
