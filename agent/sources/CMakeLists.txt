file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB in_handlers CONFIGURE_DEPENDS host.cc *_handler.cc)
file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
list(REMOVE_ITEM sources ${in_handlers} ${tests})

belay_folder(sources SIGNAL_SAFE ${in_handlers} SOURCES ${sources} USES belay_capture belay_jni)
belay_test(sources SOURCES ${tests} USES belay_sources)
