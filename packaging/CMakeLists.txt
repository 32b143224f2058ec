# The files that are installed, and the .deb and .tar.gz that CPack makes of those files.
include(GNUInstallDirs)

trainctl_program(make-manual manual/main.cpp client)
set_target_properties(make-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

find_program(LOWDOWN lowdown REQUIRED)
set(pages trainctl.1 trainctld.1 trainctl-job.5)
foreach(page IN LISTS pages)
  add_custom_command(OUTPUT ${page} BYPRODUCTS ${page}.md ${page}.plain
                     COMMAND make-manual "${PROJECT_SOURCE_DIR}" ${page} > ${page}.md
                     COMMAND "${LOWDOWN}" -s -Tman --out-no-smarty --parse-no-intraemph -o ${page}.plain ${page}.md
                     COMMAND sed "/^\\.TH /r ${CMAKE_CURRENT_SOURCE_DIR}/manual/style.roff" ${page}.plain > ${page}
                     DEPENDS make-manual manual/style.roff manual/trainctl.md manual/trainctld.md ../docs/commands.md
                             ../docs/job-file.md
                     VERBATIM)
  string(REGEX MATCH "[0-9]$" section ${page})
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${page}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}")
endforeach()
add_custom_target(manual DEPENDS ${pages})
# So that whatever builds the programs leaves all that `cmake --install` needs.
add_dependencies(trainctl manual)

# The programs find each other in their own folder.
install(TARGETS trainctl trainctld trainctl-shim trainctl-gpus)

set(scripts "${PROJECT_SOURCE_DIR}/client/completion")
set(share "${CMAKE_INSTALL_DATADIR}")
install(FILES "${scripts}/trainctl.bash" DESTINATION "${share}/bash-completion/completions" RENAME trainctl)
install(FILES "${scripts}/trainctl.zsh" DESTINATION "${share}/zsh/site-functions" RENAME _trainctl)
install(FILES "${scripts}/trainctl.fish" DESTINATION "${share}/fish/vendor_completions.d")
install(FILES ../config/job.schema.json DESTINATION "${share}/trainctl")
install(FILES ../LICENSE ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs/ TYPE DOC FILES_MATCHING PATTERN "*.md")

string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_SYSTEM_NAME)
set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS AND NOT APPLE)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_SOURCE_DIR}/debian.cmake")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "supervisor that gets ML training jobs finished")
set(CPACK_PACKAGE_DESCRIPTION "When a training job runs out of memory or its GPU fails, trainctl names the
cause and retries it with a smaller batch, with GPU memory growth or on the
CPU, from its last checkpoint. Each user runs their own daemon.")

set(TRAINCTL_MAINTAINER "unspecified" CACHE STRING "The .deb's maintainer, as Name <address>")
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "${TRAINCTL_MAINTAINER}")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
