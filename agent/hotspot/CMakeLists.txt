set(in_handlers walk/instruction_${BELAY_PROCESSOR}.cc)
belay_glob(sources tests EXCEPT ${in_handlers})
belay_folder(hotspot SIGNAL_SAFE ${in_handlers} SOURCES ${sources}
  USES belay_safety belay_plumbing belay_jni ${CMAKE_DL_LIBS})
belay_test(hotspot SOURCES ${tests} USES belay_hotspot)
