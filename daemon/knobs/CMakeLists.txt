trainctl_layer(knobs
  SOURCES assignments.cpp calls.cpp document.cpp editor.cpp entry.cpp gpu_need.cpp hydra.cpp launchers.cpp program.cpp
          python_source.cpp rewrite.cpp sites.cpp splice.cpp survey.cpp sweep.cpp
  USES model config)
