trainctl_layer(shim SOURCES job_process.cpp memory_guard.cpp monitor.cpp silence_watch.cpp
  USES attempt platform Threads::Threads)
trainctl_program(trainctl-shim main.cpp shim)
