file(GLOB_RECURSE in_handlers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} host.cc *_handler.cc)
belay_glob(sources tests EXCEPT ${in_handlers})
belay_folder(sources SIGNAL_SAFE ${in_handlers} SOURCES ${sources} USES belay_capture belay_perf belay_plumbing belay_jni)
belay_test(sources SOURCES ${tests} USES belay_sources)
