find_package(Catch2 CONFIG REQUIRED)

add_subdirectory(fake_nvml)
trainctl_program(scheduling_pass bench/scheduling_pass.cpp scheduler)
trainctl_program(fuzz "fuzz/driver.cpp;fuzz/targets.cpp" diagnose executors settings protocol)
target_compile_options(fuzz PRIVATE -O0)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE attempt client diagnose gpu settings supervisor launch)
target_compile_options(unit_tests PRIVATE -O0) # Halves the time to compile them.
set_source_files_properties(diagnose/rules_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS TRAINCTL_RULES="${PROJECT_SOURCE_DIR}/config/rules")
set_source_files_properties(gpu/discovery_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "TRAINCTL_PROBE=\"$<TARGET_FILE:trainctl-gpus>\";TRAINCTL_FAKE_NVML=\"${PROJECT_BINARY_DIR}/fake_nvml\"")
add_dependencies(unit_tests trainctl-gpus fake_nvml)
trainctl_warnings(unit_tests)
trainctl_compile_together(unit_tests)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(Catch2_VERSION VERSION_LESS 3)
  target_sources(unit_tests PRIVATE support/main.cpp)
  target_link_libraries(unit_tests PRIVATE Catch2::Catch2)
else()
  target_link_libraries(unit_tests PRIVATE Catch2::Catch2WithMain)
endif()
add_test(NAME unit_tests COMMAND unit_tests)
