foreach(folder model platform attempt shim probe output progress diagnosis knobs recovery scheduling workspace runtime execution
               protocol store notify supervisor api)
  add_subdirectory(${folder})
endforeach()

trainctl_program(trainctld main.cpp api)
add_dependencies(trainctld trainctl-shim trainctl-gpus)
