set(agent ${PROJECT_SOURCE_DIR}/agent)

add_library(belay_faults OBJECT
  failing_reads.cc failpoints.cc faults.cc system_calls.cc tsan_gate.cc tsan_guards.cc)
target_compile_definitions(belay_faults PRIVATE BELAY_LAB)

# The files that have failpoints, compiled with them on.
set(with_failpoints ${agent}/capture/capture.cc ${agent}/control/session/drain.cc ${PROJECT_SOURCE_DIR}/safety/epoch.cc)
foreach(source ${with_failpoints})
  cmake_path(GET source STEM stem)
  add_library(belay_lab_${stem} OBJECT ${source})
  target_compile_definitions(belay_lab_${stem} PRIVATE BELAY_LAB)
  target_link_libraries(belay_lab_${stem} PRIVATE belay_jni)
  set_target_properties(belay_lab_${stem} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()

# belay_lab_library_from(TARGET FILE_NAME [SOURCE]) links a library that injects faults. SOURCE takes the place
# of the product's file of the same name.
function(belay_lab_library_from target name)
  get_filename_component(replaced "${ARGN}" NAME_WE)
  set(objects $<TARGET_OBJECTS:belay_faults>)
  foreach(source ${with_failpoints})
    cmake_path(GET source STEM stem)
    if(NOT stem STREQUAL replaced)
      list(APPEND objects $<TARGET_OBJECTS:belay_lab_${stem}>)
    endif()
  endforeach()
  belay_library_from(${target} ${name} ${ARGN} ${objects})
  target_compile_definitions(${target} PRIVATE BELAY_LAB)
  foreach(function mmap posix_memalign write pwrite pread pthread_create syscall clock_gettime __sigaction
      __cxa_guard_acquire __cxa_guard_release)
    target_link_options(${target} PRIVATE LINKER:--wrap=${function})
  endforeach()
endfunction()

belay_lab_library_from(belay_lab_library belay-lab)
include(mutants.cmake)

set(with_table_version ${agent}/control/entry/gateway.cc ${agent}/resident/election.cc ${agent}/resident/resident.cc)
belay_library_from(belay_incompatible_library belay-incompatible ${with_table_version})
target_compile_definitions(belay_incompatible_library PRIVATE BELAY_TABLE_VERSION=999)
set_target_properties(belay_incompatible_library PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
