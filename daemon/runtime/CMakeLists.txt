trainctl_layer(runtime USES job os HIDES dep::asio dep::spdlog)
