trainctl_layer(shim USES attempt platform Threads::Threads)
trainctl_program(trainctl-shim main.cpp shim)
