belay_glob(sources tests EXCEPT main.cc)
belay_folder(cli SOURCES ${sources}
  USES belay_wire belay_profile belay_hotspot belay_bridge Threads::Threads ${CMAKE_DL_LIBS})
# The command mostly waits, so its build time matters more than its speed.
target_compile_options(belay_cli PRIVATE -O1)
# It runs belay-bridge where the loader that the program names is missing.
target_compile_definitions(belay_cli PRIVATE BELAY_OTHER_LOADER="/lib/ld-musl-${BELAY_PROCESSOR}.so.1")

add_library(belay_main OBJECT main.cc)
target_link_libraries(belay_main PUBLIC belay_cli belay_profile)
add_executable(belay)
target_link_libraries(belay PRIVATE belay_main)
add_dependencies(belay belay-bridge)
target_link_options(belay PRIVATE LINKER:--gc-sections)
if(NOT BELAY_SANITIZER)
  # The linker warns of each function that would load glibc's modules after all, such as getpwuid.
  target_link_options(belay PRIVATE -static-pie $<$<BOOL:${BELAY_WERROR}>:LINKER:--fatal-warnings>)
endif()
set_target_properties(belay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(name asprof profiler.sh)
  add_custom_command(TARGET belay POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink belay ${PROJECT_BINARY_DIR}/bin/${name})
endforeach()

belay_test(cli SOURCES ${tests} USES belay_cli profile_test_support)
if(BELAY_TESTS)
  add_executable(cutting_mmap test_cutting_mmap.cc)
  target_link_libraries(cutting_mmap PRIVATE belay_main)
  target_compile_options(cutting_mmap PRIVATE -fno-sanitize=all)
  belay_emulate(cutting_mmap)
  belay_for_shell(cutting_mmap ${CMAKE_CURRENT_BINARY_DIR}/cutting_mmap)
  add_dependencies(cli_test belay cutting_mmap)
  target_compile_definitions(cli_test PRIVATE BELAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    BELAY_COMMAND="${BELAY_COMMAND}" BELAY_CUTTING_MMAP="${cutting_mmap}")
  target_link_options(cli_test PRIVATE LINKER:--build-id=0x0123456789abcdef01)
endif()
