trainctl_layer(client
  USES jobfile logs os protocol
  HIDES attempt diagnose settings remedies workspace dep::cli11 Threads::Threads)
trainctl_program(trainctl main.cpp client)

foreach(shell bash zsh fish)
  trainctl_embed(client "${CMAKE_CURRENT_SOURCE_DIR}/completion/trainctl.${shell}" completion_${shell}.inc)
endforeach()
trainctl_embed(client "${PROJECT_SOURCE_DIR}/config/job.schema.json" job_schema.inc)

trainctl_embed(client "${CMAKE_CURRENT_SOURCE_DIR}/report/style.css" report_style.inc)

# Curses with wide characters. On macOS that is the system's `ncurses`, and on Linux terminfo may be a library apart.
find_path(CURSES_INCLUDE_DIR curses.h PATH_SUFFIXES ncursesw REQUIRED)
find_library(CURSES_ARCHIVE libncursesw.a)
if(TRAINCTL_STATIC AND CURSES_ARCHIVE)
  find_library(TINFO_ARCHIVE NAMES libtinfow.a libtinfo.a)
  set(curses "${CURSES_ARCHIVE}" "${TINFO_ARCHIVE}" ${CMAKE_DL_LIBS})
else()
  find_library(CURSES_LIBRARY NAMES ncursesw ncurses REQUIRED)
  find_library(TINFO_LIBRARY NAMES tinfow tinfo)
  set(curses "${CURSES_LIBRARY}" "${TINFO_LIBRARY}")
endif()
list(FILTER curses EXCLUDE REGEX "-NOTFOUND$")
set_source_files_properties("${CMAKE_CURRENT_SOURCE_DIR}/top/screen.cpp" PROPERTIES INCLUDE_DIRECTORIES "${CURSES_INCLUDE_DIR}")
target_link_libraries(client PRIVATE ${curses})
