belay_glob(sources tests)
belay_folder(plumbing SOURCES ${sources})
set_source_files_properties(formatted.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
belay_test(plumbing SOURCES ${tests} USES belay_plumbing)
