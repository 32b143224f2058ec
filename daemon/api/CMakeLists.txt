trainctl_layer(api SOURCES gpu_view.cpp methods.cpp server.cpp waiters.cpp USES protocol supervisor platform HIDES dep::asio)
