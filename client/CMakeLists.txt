trainctl_layer(client
  USES jobfile logs os protocol
  HIDES attempt diagnose settings remedies workspace dep::cli11 Threads::Threads)
trainctl_program(trainctl main.cpp client)

# A subfolder says in its own file what else it needs.
file(GLOB parts CONFIGURE_DEPENDS */part.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
