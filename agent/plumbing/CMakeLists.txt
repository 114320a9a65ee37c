belay_glob(sources tests)
belay_folder(plumbing SOURCES ${sources})
# It is all fmt's code, in which GCC 13 sees overflows that are not there.
set_source_files_properties(formatted.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -w)
belay_test(plumbing SOURCES ${tests} USES belay_plumbing)
