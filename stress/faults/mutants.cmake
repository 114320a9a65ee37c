# Planted bugs, to prove that the lab can fail. Each is a lab library built from an edited copy of one file, so
# the product's source holds none of them. The target belay_mutants builds them all.

add_custom_target(belay_mutants)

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
  file(WRITE ${root}/edited "${text}")
  configure_file(${root}/edited ${root}/${file} COPYONLY)

  set(source ${PROJECT_SOURCE_DIR}/${compiled_in})
  belay_replaceable(${source})
  if(file STREQUAL compiled_in)
    set(source ${root}/${file})
  endif()
  belay_lab_library_from(belay_mutant_${name} belay-mutant-${name} ${source})
  target_include_directories(belay_mutant_${name} BEFORE PRIVATE ${root})
  set_target_properties(belay_mutant_${name} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(belay_mutants belay_mutant_${name})
endfunction()

belay_mutant(early-free agent/control/intake.cc agent/control/intake.cc
  "readers_left = runtime_.wait_for_readers()" "readers_left = true"
  "runtime_.reclaimer().retire(std::move(generation_))" "generation_.reset()")

belay_mutant(unpinned-park agent/capture/capture.cc agent/capture/capture.cc
  "explicit Visit(Capture& capture)" "explicit Visit(Capture& capture, bool parked = false)"
  "pin_(capture.epochs_.pin())" "pin_(parked ? capture.epochs_.owner_pin() : capture.epochs_.pin())"
  "from_callback(const Sample& sample) {\n  Visit visit(*this)"
  "from_callback(const Sample& sample) {\n  Visit visit(*this, sample.event == record::Event::kPark)")

belay_mutant(malloc-under-loader-lock agent/resident/election.cc agent/resident/election.cc
  "int32_t distance = 0`"
  "for (int i = 0` i < 10000` ++i) { void* volatile block = __builtin_malloc(1)` __builtin_free(block)` } int32_t distance = 0`")

belay_mutant(no-election agent/resident/election.cc agent/resident/election.cc
  "= first_seat()->resident" "= (first_seat(), belay_seat.resident)")

belay_mutant(unguarded-read agent/hotspot/reader.h agent/capture/capture.cc
  "const auto value = memory_.template load<T>(from)`"
  "(void)*reinterpret_cast<const volatile char*>(from.value())` const auto value = memory_.template load<T>(from)`")

belay_mutant(names-by-address agent/capture/names.h agent/capture/capture.cc
  "key = hotspot::method_identity(read_, layout_, *names)" "key = {method.value(), 0, 0}"
  " && hotspot::method_identity(read_, layout_, names) == key" " && true")

belay_mutant(leak-per-restart agent/control/intake.cc agent/control/intake.cc
  "const bool readers_left ="
  "void* volatile leaked = std::memset(std::malloc(100000), 1, 100000)` (void)leaked` const bool readers_left =")
