trainctl_layer(client
  USES model config output platform progress protocol
  HIDES attempt diagnosis knobs recovery workspace dep::cli11 Threads::Threads)
trainctl_program(trainctl main.cpp client)

if(TRAINCTL_STATIC AND TRAINCTL_STATIC_LIBC)
  include(CheckLinkerFlag)
  set(order "${CMAKE_CURRENT_SOURCE_DIR}/link_order.ld")
  check_linker_flag(CXX "-T;${order}" TRAINCTL_LINK_ORDER)
  if(TRAINCTL_LINK_ORDER)
    target_link_options(trainctl PRIVATE -T "${order}" "LINKER:-Map=${CMAKE_CURRENT_BINARY_DIR}/trainctl.map")
    set_property(TARGET trainctl APPEND PROPERTY LINK_DEPENDS "${order}")
  endif()
endif()

# A subfolder says in its own file what else it needs.
file(GLOB parts CONFIGURE_DEPENDS */part.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
