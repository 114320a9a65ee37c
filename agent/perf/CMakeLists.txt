belay_glob(sources tests)
belay_folder(perf SOURCES ${sources} USES belay_plumbing)
