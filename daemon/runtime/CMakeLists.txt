trainctl_layer(runtime USES model platform HIDES dep::asio dep::spdlog)
