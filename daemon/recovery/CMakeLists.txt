trainctl_layer(recovery SOURCES allocator.cpp batch.cpp cards.cpp lesson.cpp planner.cpp remedies.cpp resumption.cpp USES model)
