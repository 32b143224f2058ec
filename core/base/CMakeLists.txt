trainctl_layer(base USES dep::fmt nlohmann_json::nlohmann_json)
