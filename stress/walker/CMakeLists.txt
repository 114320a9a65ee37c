# A JVM cannot load a sanitized library without preloading. The lab covers that.
if(BELAY_SANITIZER)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.java)
add_custom_command(OUTPUT walker.jar DEPENDS ${sources}
  COMMAND ${CMAKE_COMMAND} -E rm -rf classes
  COMMAND ${BELAY_BUILD_JDK}/bin/javac --release 8 -Xlint:all,-options -Werror -d classes ${sources}
  COMMAND ${BELAY_BUILD_JDK}/bin/jar cf walker.jar -C classes .)
add_custom_target(walker_jar ALL DEPENDS walker.jar)

add_library(walker_probe MODULE failing_reads.cc probe.cc recording.cc)
target_link_libraries(walker_probe PRIVATE belay_capture)
target_compile_definitions(walker_probe PRIVATE FMT_HEADER_ONLY=1)
# Some JDKs bring a C++ runtime of their own.
target_link_options(walker_probe PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL,-z,now)
target_compile_options(walker_probe PRIVATE -O1)

foreach(version 8 11 17 21 25)
  add_test(NAME walker_jdk${version} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${version} ${PROJECT_BINARY_DIR})
  set_tests_properties(walker_jdk${version} PROPERTIES LABELS jvm SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
