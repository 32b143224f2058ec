trainctl_layer(scheduling SOURCES needs.cpp placement.cpp queue.cpp USES model)
