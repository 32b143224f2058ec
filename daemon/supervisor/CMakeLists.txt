trainctl_layer(supervisor
  SOURCES aftermath.cpp dispatcher.cpp examination.cpp gpu_watch.cpp intake.cpp jobs.cpp launching.cpp
          live_settings.cpp supervisor.cpp transitions.cpp
  USES model config execution platform recovery runtime scheduling store
  HIDES attempt diagnosis knobs workspace)
