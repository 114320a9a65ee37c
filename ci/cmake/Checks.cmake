# Design rules that fail the build. Include this after every folder.

cmake_path(SET checks NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../checks)

add_custom_target(check_layering ALL COMMAND ${checks}/layering ${PROJECT_SOURCE_DIR}
  COMMENT "Checking includes" VERBATIM)
add_custom_target(check_seams ALL COMMAND ${checks}/seams ${PROJECT_SOURCE_DIR}
  COMMENT "Checking for the processor and the C library" VERBATIM)
add_custom_target(check_folder_size ALL COMMAND ${checks}/folder-size ${PROJECT_SOURCE_DIR}
  COMMENT "Checking the size of folders" VERBATIM)

get_property(signal_safe_targets GLOBAL PROPERTY BELAY_SIGNAL_SAFE_TARGETS)
list(TRANSFORM signal_safe_targets REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE signal_safe_objects)
if(BELAY_SANITIZER)
  set(sanitized --sanitized)
endif()
add_custom_target(check_signal_safety ALL
  COMMAND ${checks}/signal-safety ${sanitized} "${signal_safe_objects}"
  COMMENT "Checking signal-handler code" COMMAND_EXPAND_LISTS VERBATIM)
add_dependencies(check_signal_safety ${signal_safe_targets})

# A sanitizer brings its own constructors and runtime.
if(TARGET belay_library AND NOT BELAY_SANITIZER)
  add_custom_target(check_library ALL COMMAND ${checks}/library $<TARGET_FILE:belay_library>
    COMMENT "Checking libbelay.so" VERBATIM)
  # Only a build as for the packages must pass. Another system's headers and libraries may use more of glibc.
  find_file(BELAY_MUSL ld-musl-${BELAY_PROCESSOR}.so.1 PATHS /lib)
  if(BELAY_MUSL)
    set(check ${checks}/musl $<$<NOT:$<BOOL:${BELAY_OLD_GLIBC}>>:--warn> ${BELAY_MUSL})
    set(commands COMMAND ${check} $<TARGET_FILE:belay_library>)
    if(TARGET belay-bridge)
      list(APPEND commands COMMAND ${check} $<TARGET_FILE:belay-bridge>)
    endif()
    add_custom_target(check_musl ALL ${commands} COMMENT "Checking against musl" COMMAND_EXPAND_LISTS VERBATIM)
  endif()
endif()

if(BELAY_TESTS)
  add_test(NAME checks COMMAND ${checks}/checks_test ${CMAKE_CXX_COMPILER} ${BELAY_JNI_INCLUDE})
  set_tests_properties(checks PROPERTIES LABELS unit TIMEOUT 300)
endif()
