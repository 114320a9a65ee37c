belay_glob(sources tests)
belay_folder(options SOURCES ${sources} USES belay_plumbing)
belay_test(options SOURCES ${tests} USES belay_options)
