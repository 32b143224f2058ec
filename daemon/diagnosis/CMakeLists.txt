# The built-in rules are checked and indexed at build time, since doing so would take most of a diagnosis.
trainctl_program(compile-rules compile_rules.cpp config dep::re2)
target_sources(compile-rules PRIVATE needles.cpp)
target_include_directories(compile-rules PRIVATE "${PROJECT_BINARY_DIR}/include/diagnosis")
set_target_properties(compile-rules PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

file(GLOB rule_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/config/rules/*.yaml")
add_custom_command(OUTPUT rules.inc COMMAND compile-rules rules.inc "${PROJECT_SOURCE_DIR}/config/rules"
                   DEPENDS compile-rules ${rule_files} VERBATIM)

trainctl_layer(diagnosis WITHOUT "^compile_rules" USES model config output HIDES dep::re2)
target_sources(diagnosis PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/rules.inc")
target_include_directories(diagnosis PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
