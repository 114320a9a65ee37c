belay_folder(safety
  SIGNAL_SAFE containment.cc dictionary.cc epoch.cc fault_handler.cc safe_access.cc side_stacks.cc
              platform/machine_${BELAY_PROCESSOR}.cc
  SOURCES mapping.cc platform/libc.cc platform/loaded_code.cc wait_for_readers.cc
  USES Threads::Threads)

# It calls dlopen, which must stay out of the static command.
set_source_files_properties(platform/libc.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(belay_stand_ins OBJECT platform/stand_ins_glibc.cc)

belay_test(safety
  SOURCES containment_test.cc dictionary_test.cc epoch_test.cc mapping_test.cc safe_access_test.cc
          side_stacks_test.cc
  USES belay_safety)
