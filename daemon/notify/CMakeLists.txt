add_subdirectory(../progress "${PROJECT_BINARY_DIR}/daemon/progress")
trainctl_layer(notify USES model HIDES output platform progress)
