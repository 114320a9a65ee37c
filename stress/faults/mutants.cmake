# Planted bugs, to prove that the lab can fail. Each is a lab library built from an edited copy of one file, so
# the product's source holds none of them. The target belay_mutants builds them all. A file in a unit cannot be
# replaced, so a build in units only checks that the edits still apply.

if(NOT BELAY_UNITS)
  add_custom_target(belay_mutants)
endif()

# belay_mutant(NAME FILE COMPILED_IN OLD NEW [OLD NEW ...]). In these texts a backquote stands for a semicolon.
function(belay_mutant name file compiled_in)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  file(READ ${PROJECT_SOURCE_DIR}/${file} text)
  while(ARGN)
    list(POP_FRONT ARGN old new)
    string(REPLACE "`" ";" old "${old}")
    string(REPLACE "`" ";" new "${new}")
    string(FIND "${text}" "${old}" found)
    if(found EQUAL -1)
      message(FATAL_ERROR "The mutant ${name} edits text that ${file} no longer has: ${old}")
    endif()
    string(REPLACE "${old}" "${new}" text "${text}")
  endwhile()
  if(BELAY_UNITS)
    return()
  endif()
  file(WRITE ${root}/edited "${text}")
  configure_file(${root}/edited ${root}/${file} COPYONLY)

  set(source ${PROJECT_SOURCE_DIR}/${compiled_in})
  if(file STREQUAL compiled_in)
    set(source ${root}/${file})
  endif()
  belay_lab_library_from(belay_mutant_${name} belay-mutant-${name} ${source})
  target_include_directories(belay_mutant_${name} BEFORE PRIVATE ${root})
  set_target_properties(belay_mutant_${name} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(belay_mutants belay_mutant_${name})
endfunction()

belay_mutant(early-free safety/epoch.cc safety/epoch.cc
  "return pinned == 0 || pinned > epoch`" "return pinned + epoch != 0`")

belay_mutant(unpinned-park agent/sources/host.cc agent/sources/host.cc
  "record_in_callback(const capture::Sample& sample) const {\n  const Pin pin = epochs.pin()"
  "record_in_callback(const capture::Sample& sample) const {\n  const Pin pin = sample.event == record::Event::kPark ? epochs.owner_pin() : epochs.pin()")

belay_mutant(malloc-under-loader-lock agent/resident/election.cc agent/resident/election.cc
  "int32_t distance = 0`"
  "for (int i = 0` i < 10000` ++i) { void* volatile block = __builtin_malloc(1)` __builtin_free(block)` } int32_t distance = 0`")

belay_mutant(no-election agent/resident/election.cc agent/resident/election.cc
  "= first_seat()->resident" "= (first_seat(), belay_seat.resident)")

belay_mutant(unguarded-read agent/hotspot/reader.h agent/capture/capture.cc
  "T get(Address from) {" "T get(Address from) { (void)*reinterpret_cast<const volatile char*>(from.value())`")

belay_mutant(names-by-address agent/capture/names.h agent/capture/capture.cc
  "key = hotspot::method_identity(read_, layout_, *names)" "key = {method.value(), 0, 0}"
  " && hotspot::method_identity(read_, layout_, names) == key" " && true")

belay_mutant(names-past-unloading agent/capture/method_cache.h agent/capture/capture.cc
  "load(std::memory_order_relaxed) == unloadings" "load(std::memory_order_relaxed) <= unloadings")

belay_mutant(names-past-redefinition agent/hotspot/walk/java_frames.h agent/capture/capture.cc
  "frame.pool_cache == mark.pool_cache && has_mark(read_, layout_, frame.method, mark)" "true")

belay_mutant(leak-per-restart agent/control/session/drain.cc agent/control/session/drain.cc
  "const bool readers_gone ="
  "void* volatile leaked = std::memset(std::malloc(100000), 1, 100000)` (void)leaked` const bool readers_gone =")

belay_mutant(one-rare-fault agent/capture/capture.cc agent/capture/capture.cc
  "BELAY_FAILPOINT(kWildPointerInCapture)`\n      const size_t frames"
  "static std::atomic<int> passes` if (++passes == 3) *reinterpret_cast<volatile char*>(4096) = 0` const size_t frames")

belay_mutant(silent-drop agent/sources/host.cc agent/sources/host.cc
  "bool taken = false`"
  "static std::atomic<int> passes` if (++passes % 50 == 0) return` bool taken = false`")

belay_mutant(counted-drop agent/sources/host.cc agent/sources/host.cc
  "if (!host.resident.faults_guarded())" "static std::atomic<int> passes` if (++passes % 3 == 0)")

belay_mutant(uncontained-thread agent/control/threads.cc agent/control/threads.cc
  "survive(start->name, [&] { start->work()` })" "start->work()")

belay_mutant(deaf-to-faults safety/safe_access.cc safety/safe_access.cc
  "if (target_of(entry.instruction) == pc)" "if (target_of(entry.resume) == pc)")

belay_mutant(interrupting-cpu agent/sources/cpu/cpu.cc agent/sources/cpu/cpu.cc
  "? CpuEngine::kCtimer : settings.engine`" "? CpuEngine::kPerf : settings.engine`")

belay_mutant(start-while-exiting agent/control/commands/profiler.cc agent/control/commands/profiler.cc
  "if (shared_state().jvm_exiting.load()) return Error{\"The JVM is exiting\"}`" "")

belay_mutant(loud-crash agent/resident/jvm_handler.cc agent/resident/jvm_handler.cc
  "if (has_handler(everyday) &&" "if (!has_handler(everyday) &&")

belay_mutant(inherited-file agent/control/output/open_file.cc agent/control/output/open_file.cc
  "F_DUPFD_CLOEXEC, kLeastDescriptor" "F_DUPFD, kLeastDescriptor")
