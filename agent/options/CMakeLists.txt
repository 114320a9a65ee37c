belay_glob(sources tests)
belay_folder(options SOURCES ${sources} USES belay_perf ${CMAKE_DL_LIBS})
belay_test(options SOURCES ${tests} USES belay_options)
