trainctl_layer(model
  SOURCES gpu.cpp job.cpp job_json.cpp json.cpp signals.cpp spec.cpp text.cpp units.cpp
  USES dep::fmt nlohmann_json::nlohmann_json)
