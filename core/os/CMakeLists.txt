trainctl_layer(os USES base HIDES dep::process)
# Apart from the rest, so that the shim, which is linked statically, gets no getpwuid and no JSON.
set_source_files_properties(gpu_report.cpp paths.cpp session_linux.cpp spawn.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
