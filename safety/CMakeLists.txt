belay_folder(safety
  SIGNAL_SAFE containment.cc dictionary.cc epoch.cc fault_handler.cc machine_x86_64.cc safe_access.cc
              side_stacks.cc
  SOURCES loaded_code.cc mapping.cc standalone_fault_handler.cc wait_for_readers.cc
  USES Threads::Threads)

belay_test(safety
  SOURCES containment_test.cc dictionary_test.cc epoch_test.cc mapping_test.cc safe_access_test.cc
          side_stacks_test.cc
  USES belay_safety)
