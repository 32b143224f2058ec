trainctl_layer(api USES protocol supervisor platform HIDES output dep::asio)
