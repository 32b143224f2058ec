trainctl_layer(supervisor USES model config execution notify platform recovery runtime scheduling store HIDES attempt diagnosis knobs workspace)
