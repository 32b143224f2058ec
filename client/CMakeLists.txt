trainctl_layer(client
  USES model config output platform progress protocol
  HIDES attempt diagnosis knobs recovery workspace dep::cli11 Threads::Threads)
trainctl_program(trainctl main.cpp client)

# A subfolder says in its own file what else it needs.
file(GLOB parts CONFIGURE_DEPENDS */part.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
