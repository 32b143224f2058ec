foreach(folder base os job attempt protocol jobfile settings logs diagnose remedies workspace)
  add_subdirectory(${folder})
endforeach()

# The release preset builds with -O1, which takes a third less time. These two read and write all JSON, which a listing
# of thousands of jobs waits for.
foreach(layer base job)
  target_compile_options(${layer} PRIVATE $<$<CONFIG:Release>:-O2>)
endforeach()
