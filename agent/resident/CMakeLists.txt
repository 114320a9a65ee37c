belay_folder(resident
  SIGNAL_SAFE chain.cc contexts.cc backends.cc faults.cc hook_entry_x86_64.cc signals.cc
  SOURCES election.cc hooks.cc image.cc imports.cc jvm_handler.cc park.cc resident.cc thread_births.cc totals.cc
  USES belay_safety belay_jni)

belay_test(resident SOURCES hooks_x86_64_test.cc imports_test.cc USES belay_resident ${CMAKE_DL_LIBS})
if(BELAY_TESTS)
  foreach(binding lazy now)
    add_library(importer_${binding} MODULE test_importer.cc)
    target_link_options(importer_${binding} PRIVATE LINKER:-z,relro,-z,${binding})
    target_compile_definitions(resident_test PRIVATE BELAY_IMPORTER_${binding}="$<TARGET_FILE:importer_${binding}>")
    add_dependencies(resident_test importer_${binding})
  endforeach()
endif()

set(binder ${CMAKE_CURRENT_BINARY_DIR}/classes/belay/ParkBinder.class)
add_custom_command(OUTPUT ${binder} DEPENDS ParkBinder.java
  COMMAND ${BELAY_BUILD_JDK}/bin/javac --release 8 -Xlint:all,-options -Werror -g:none
          -d ${CMAKE_CURRENT_BINARY_DIR}/classes ${CMAKE_CURRENT_SOURCE_DIR}/ParkBinder.java)
belay_embed(belay_resident ${binder})
