trainctl_program(trainctl-gpus main.cpp attempt platform)
