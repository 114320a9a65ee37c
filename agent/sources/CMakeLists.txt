belay_folder(sources
  SIGNAL_SAFE cpu_handler.cc holders_handler.cc host.cc sources_handler.cc tlab_handler.cc wall_handler.cc
  SOURCES alloc.cc cpu.cc cpu_audit.cc cpu_timer.cc holders.cc live.cc locks.cc perf_event.cc
          signal_choice.cc sources.cc still_reader.cc tasks.cc threads.cc tlab_hooks.cc wall.cc
  USES belay_capture belay_jni)

belay_test(sources SOURCES pacer_test.cc perf_event_test.cc waiters_test.cc USES belay_sources)
