belay_glob(sources tests)
belay_folder(wire SOURCES ${sources} USES belay_options)
belay_test(wire SOURCES ${tests} USES belay_wire)
