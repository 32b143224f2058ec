trainctl_embed(client "${CMAKE_CURRENT_LIST_DIR}/style.css" report_style.inc)
target_link_libraries(client PUBLIC progress)
