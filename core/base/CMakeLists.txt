trainctl_layer(base USES dep::fmt nlohmann_json::nlohmann_json dep::utf8proc HIDES Boost::headers)
