file(GLOB_RECURSE in_handlers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} host.cc *_handler.cc)
belay_glob(sources tests EXCEPT ${in_handlers})
belay_folder(sources SIGNAL_SAFE ${in_handlers} SOURCES ${sources} USES belay_capture belay_perf belay_plumbing belay_jni)
belay_test(sources SOURCES ${tests} USES belay_sources)

set(probe ${CMAKE_CURRENT_SOURCE_DIR}/trace/BelayProbe.java ${CMAKE_CURRENT_SOURCE_DIR}/trace/BelayProbeSink.java)
set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
add_custom_command(OUTPUT ${classes}/java/lang/BelayProbe.class ${classes}/BelayProbeSink.class DEPENDS ${probe}
  COMMAND ${BELAY_BUILD_JDK}/bin/javac --release 8 -Xlint:all,-options -Werror -g:none -d ${classes} ${probe})
belay_embed(belay_sources ${classes}/java/lang/BelayProbe.class)
belay_embed(belay_sources ${classes}/BelayProbeSink.class)
add_dependencies(belay_sources_BelayProbeSink.class belay_sources_BelayProbe.class)  # They share the command.
