belay_glob(sources tests)
belay_folder(plumbing SOURCES ${sources})
set_source_files_properties(formatted.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
