trainctl_layer(jobfile USES job HIDES dep::yaml dep::re2 Boost::headers)
