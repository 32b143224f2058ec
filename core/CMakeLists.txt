foreach(folder base os job attempt protocol jobfile settings logs diagnose remedies workspace)
  add_subdirectory(${folder})
endforeach()
