set(in_handlers backends.cc chain.cc contexts/table.cc faults.cc hooks/hook_entry_${BELAY_PROCESSOR}.cc signals.cc
  hooks/hooked_calls.cc hooks/native_calls.cc)
belay_glob(sources tests EXCEPT ${in_handlers})
belay_folder(resident SIGNAL_SAFE ${in_handlers} SOURCES ${sources} USES belay_safety belay_plumbing belay_jni)
belay_replaceable(election.cc resident.cc)

belay_test(resident SOURCES ${tests} USES belay_resident ${CMAKE_DL_LIBS})
if(BELAY_TESTS)
  foreach(binding lazy now)
    add_library(importer_${binding} MODULE hooks/test_importer.cc)
    target_link_options(importer_${binding} PRIVATE LINKER:-z,relro,-z,${binding})
    target_compile_definitions(resident_test PRIVATE BELAY_IMPORTER_${binding}="$<TARGET_FILE:importer_${binding}>")
    add_dependencies(resident_test importer_${binding})
  endforeach()
endif()

function(belay_embed_class source class)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/classes/${class}.class)
  add_custom_command(OUTPUT ${file} DEPENDS ${source}
    COMMAND ${BELAY_BUILD_JDK}/bin/javac --release 8 -Xlint:all,-options -Werror -g:none
            -d ${CMAKE_CURRENT_BINARY_DIR}/classes ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  belay_embed(belay_resident ${file})
endfunction()
belay_embed_class(hooks/ParkBinder.java belay/ParkBinder)
belay_embed_class(contexts/BelaySpanDoor.java BelaySpanDoor)
