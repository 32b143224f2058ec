foreach(folder base os job attempt protocol jobfile logs diagnose settings remedies workspace)
  add_subdirectory(${folder})
endforeach()
