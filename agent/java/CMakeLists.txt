file(GLOB sources CONFIGURE_DEPENDS belay/*.java)
set(BELAY_API_SOURCES ${sources} PARENT_SCOPE)
file(CONFIGURE OUTPUT MANIFEST.MF CONTENT "Automatic-Module-Name: belay\nImplementation-Version: ${PROJECT_VERSION}\n")

add_custom_command(OUTPUT classes.stamp DEPENDS ${sources}
  COMMAND ${CMAKE_COMMAND} -E rm -rf classes
  COMMAND ${BELAY_BUILD_JDK}/bin/javac --release 8 -Xlint:all,-options -Werror -d classes ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch classes.stamp)

set(jar ${PROJECT_BINARY_DIR}/lib/belay.jar)
add_custom_command(OUTPUT ${jar} DEPENDS classes.stamp belay_library ${CMAKE_CURRENT_BINARY_DIR}/MANIFEST.MF
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:belay_library> classes/belay/libbelay-${BELAY_PLATFORM}.so
  COMMAND ${BELAY_BUILD_JDK}/bin/jar cfm ${jar} MANIFEST.MF -C classes .)
add_custom_target(belay_jar ALL DEPENDS ${jar})
