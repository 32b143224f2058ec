trainctl_layer(rpc USES protocol supervisor os HIDES logs dep::asio)
