trainctl_layer(jobfile USES job HIDES dep::yaml Boost::headers)
