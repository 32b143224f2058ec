if(APPLE)
  set(system macos)
else()
  set(system linux)
endif()
trainctl_layer(platform
  SOURCES cgroup.cpp file.cpp glob.cpp lock.cpp oom_watch.cpp paths.cpp process.cpp process_${system}.cpp signal_pipe.cpp
          system_${system}.cpp traits.cpp)
