trainctl_embed(client "${CMAKE_CURRENT_LIST_DIR}/style.css" report_style.inc)
