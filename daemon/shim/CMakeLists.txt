trainctl_layer(shim USES attempt os Threads::Threads)
trainctl_program(trainctl-shim main.cpp shim)
