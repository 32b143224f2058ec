trainctl_layer(recovery SOURCES allocator.cpp batch.cpp planner.cpp remedies.cpp resumption.cpp USES model)
