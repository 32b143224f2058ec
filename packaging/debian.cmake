# CPack runs this script on the staged files. For the .deb, the script moves and compresses files by Debian's rules.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")

# Debian's zsh does not look in /usr/share/zsh/site-functions.
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
file(RENAME "${share}/doc/trainctl/LICENSE" "${share}/doc/trainctl/copyright")

file(GLOB pages "${share}/man/man*/*")
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
