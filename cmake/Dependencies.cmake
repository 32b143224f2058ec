# Third-party libraries, each as a target dep::NAME.
#
# On Linux they are linked statically where an archive exists, so that the tarball needs nothing but glibc.
option(TRAINCTL_STATIC "Link libraries statically where their archives exist" ON)
if(APPLE)
  set(TRAINCTL_STATIC OFF)
endif()

if(TRAINCTL_STATIC)
  include(CheckCXXSourceRuns)
  set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie -pthread)
  # Before glibc 2.34, threads break in a static program.
  check_cxx_source_runs("#include <thread>
    static_assert(__GLIBC_PREREQ(2, 34));
    int main() { std::thread([] {}).join(); }" TRAINCTL_STATIC_LIBC)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.80 CONFIG REQUIRED)
find_package(nlohmann_json 3.10 CONFIG REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(SPDLOG_INCLUDE_DIR spdlog/spdlog.h REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)

function(trainctl_header_dependency name folder)
  add_library(dep::${name} INTERFACE IMPORTED)
  target_include_directories(dep::${name} INTERFACE "${folder}")
endfunction()

function(trainctl_library_dependency name module)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${module})
  add_library(dep::${name} INTERFACE IMPORTED)
  string(REGEX REPLACE "^lib" "" module ${module})
  find_library(${name}_ARCHIVE lib${module}.a HINTS ${${name}_LIBRARY_DIRS})
  # An archive that needs further packages (RE2 on Abseil) is left to the shared library.
  list(FILTER ${name}_LIBRARIES EXCLUDE REGEX "^(${module}|pthread)$")
  if(TRAINCTL_STATIC AND ${name}_ARCHIVE AND NOT ${name}_LIBRARIES)
    target_include_directories(dep::${name} INTERFACE ${${name}_INCLUDE_DIRS})
    target_link_libraries(dep::${name} INTERFACE "${${name}_ARCHIVE}" Threads::Threads ${CMAKE_DL_LIBS})
  else()
    target_link_libraries(dep::${name} INTERFACE PkgConfig::${name})
    if(NOT module MATCHES "^(sqlite3|utf8proc)$")
      # A program must not hold one C++ runtime and load a second through a shared library.
      set(TRAINCTL_SHARED_RUNTIME ON PARENT_SCOPE)
    endif()
  endif()
endfunction()

trainctl_header_dependency(fmt "${FMT_INCLUDE_DIR}")
trainctl_header_dependency(toml "${TOML_INCLUDE_DIR}")
trainctl_header_dependency(cli11 "${CLI11_INCLUDE_DIR}")
trainctl_header_dependency(spdlog "${SPDLOG_INCLUDE_DIR}")
target_compile_definitions(dep::spdlog INTERFACE SPDLOG_FMT_EXTERNAL FMT_HEADER_ONLY)
trainctl_library_dependency(re2 re2)
trainctl_library_dependency(yaml yaml-cpp)
trainctl_library_dependency(sqlite sqlite3)
trainctl_library_dependency(utf8proc libutf8proc)

add_library(dep::asio INTERFACE IMPORTED)
target_link_libraries(dep::asio INTERFACE Boost::headers Threads::Threads)

add_library(dep::process INTERFACE IMPORTED)
target_link_libraries(dep::process INTERFACE dep::asio)
if(Boost_VERSION VERSION_GREATER_EQUAL 1.86)
  find_package(Boost CONFIG REQUIRED COMPONENTS process)
  target_link_libraries(dep::process INTERFACE Boost::process)
  set(TRAINCTL_SHARED_RUNTIME ON)
else()
  target_compile_definitions(dep::process INTERFACE BOOST_PROCESS_USE_STD_FS)
endif()
