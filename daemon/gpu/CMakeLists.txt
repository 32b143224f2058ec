trainctl_layer(gpu USES os HIDES ${CMAKE_DL_LIBS})
trainctl_program(trainctl-gpus main.cpp attempt gpu)
