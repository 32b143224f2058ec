if(APPLE)
  set(system macos)
else()
  set(system linux)
endif()
trainctl_layer(platform
  SOURCES cgroup.cpp file.cpp glob.cpp gpu_amd.cpp gpu_nvidia.cpp gpu_probe.cpp gpu_report.cpp gpus_${system}.cpp
          lock.cpp nvml.cpp oom_watch.cpp paths.cpp process.cpp process_${system}.cpp signal_pipe.cpp
          system_${system}.cpp traits.cpp
  HIDES ${CMAKE_DL_LIBS})
if(NOT APPLE)
  target_sources(platform PRIVATE gpu_processes_linux.cpp)
endif()
