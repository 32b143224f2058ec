trainctl_layer(api USES protocol supervisor platform HIDES dep::asio)
