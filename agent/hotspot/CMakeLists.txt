file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB in_handlers CONFIGURE_DEPENDS instruction_x86_64.cc)
file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
list(REMOVE_ITEM sources ${in_handlers} ${tests})

belay_folder(hotspot SIGNAL_SAFE ${in_handlers} SOURCES ${sources} USES belay_safety belay_jni ${CMAKE_DL_LIBS})
belay_test(hotspot SOURCES ${tests} USES belay_hotspot)
