# Each source folder is one library, whose headers are included as "NAME/header.hpp". They are reachable only through
# a link in the build tree that comes with the target, so an include against the arrows does not compile.

function(trainctl_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                           -ffunction-sections -fdata-sections)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict) # false alarms in std::string's operator+
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage) # takes sources that are compiled together for headers
  endif()
  if(TRAINCTL_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# Most of the time that the compiler and clang-tidy spend on a file goes to its headers, so a target's sources are read as
# one. Their private names must therefore differ. CMAKE_UNITY_BUILD=OFF compiles each by itself.
function(trainctl_compile_together target)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  endif()
endfunction()

# trainctl_layer(NAME [USES target...] [HIDES target...])
# It has every source in and below the folder, but main.cpp and those for the other system (*_linux.cpp, *_macos.cpp).
# USES are named in the layer's headers; HIDES only in its sources.
function(trainctl_layer name)
  cmake_parse_arguments(ARG "" "" "USES;HIDES" ${ARGN})
  file(GLOB_RECURSE sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources main.cpp)
  if(APPLE)
    list(FILTER sources EXCLUDE REGEX "_linux\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "_macos\\.cpp$")
  endif()
  set(include_dir "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${include_dir}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${include_dir}/${name}" SYMBOLIC)
  # The daemon's folders are read last, so a layer of core/ or the client that names one of them fails here.
  foreach(used IN LISTS ARG_USES ARG_HIDES)
    if(NOT TARGET ${used} AND NOT used IN_LIST CMAKE_DL_LIBS)
      message(FATAL_ERROR "${name} may not use ${used}: a layer uses only those that are defined before it")
    endif()
  endforeach()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC "${include_dir}")
  target_link_libraries(${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_HIDES})
  trainctl_warnings(${name})
  trainctl_compile_together(${name})
endfunction()

function(trainctl_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  trainctl_warnings(${name})
  if(APPLE)
    target_link_options(${name} PRIVATE LINKER:-dead_strip)
  else()
    target_link_options(${name} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
  endif()
  # So that the tarball runs on other systems than the one that built it, and the shim on any node of a cluster.
  if(TRAINCTL_STATIC AND TRAINCTL_STATIC_LIBC AND NOT TRAINCTL_SHARED_RUNTIME AND name STREQUAL "trainctl-shim")
    target_link_options(${name} PRIVATE -static-pie)
  elseif(TRAINCTL_STATIC AND NOT TRAINCTL_SHARED_RUNTIME)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--wrap=arc4random)
    target_sources(${name} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/arc4random.cpp")
  endif()
endfunction()

# Lets the target's sources write `#include "OUTPUT"` for TEXT, which was made from the files that follow.
function(trainctl_write_include target output text)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/embedded")
  file(WRITE "${folder}/${output}.new" "${text}")
  file(COPY_FILE "${folder}/${output}.new" "${folder}/${output}" ONLY_IF_DIFFERENT)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

# Lets them write `#include "OUTPUT"` where a string literal of FILE's text belongs.
function(trainctl_embed target file output)
  file(READ "${file}" text)
  trainctl_write_include(${target} "${output}" "R\"embedded(${text})embedded\"\n" "${file}")
endfunction()

# The same for the Python, shell and YAML files in and below FOLDER, as a list of {"RELATIVE PATH", "TEXT"}.
function(trainctl_embed_files target folder output)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*.py" "${folder}/*.sh" "${folder}/*.yaml")
  set(all "")
  foreach(file IN LISTS files)
    file(READ "${file}" text)
    file(RELATIVE_PATH name "${folder}" "${file}")
    string(APPEND all "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  trainctl_write_include(${target} "${output}" "${all}" ${files})
endfunction()
