trainctl_layer(model USES dep::fmt nlohmann_json::nlohmann_json)
