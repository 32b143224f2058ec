foreach(shell bash zsh fish)
  trainctl_embed(client "${CMAKE_CURRENT_LIST_DIR}/trainctl.${shell}" completion_${shell}.inc)
endforeach()
trainctl_embed(client "${PROJECT_SOURCE_DIR}/config/job.schema.json" job_schema.inc)
