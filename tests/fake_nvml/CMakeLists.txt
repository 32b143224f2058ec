# fake_nvml is a present-day driver's library. fake_nvml_old and fake_nvml_bare export only what their maps list.
if(APPLE)
  add_custom_target(fake_nvml)
  return()
endif()

add_library(fake_nvml_code OBJECT nvml.cpp state.cpp)
set_target_properties(fake_nvml_code PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Programs that were built without the sanitizers load it too.
target_compile_options(fake_nvml_code PRIVATE -fno-sanitize=all)
trainctl_warnings(fake_nvml_code)

function(fake_nvml_library target map folder)
  add_library(${target} SHARED $<TARGET_OBJECTS:fake_nvml_code>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}"
                        LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/${map}")
  target_link_options(${target} PRIVATE -fno-sanitize=all "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map}")
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

fake_nvml_library(fake_nvml all.map fake_nvml)
fake_nvml_library(fake_nvml_old old.map fake_nvml/old)
fake_nvml_library(fake_nvml_bare bare.map fake_nvml/bare)
add_dependencies(fake_nvml fake_nvml_old fake_nvml_bare)
