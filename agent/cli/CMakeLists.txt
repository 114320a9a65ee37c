belay_folder(cli
  SOURCES agent.cc attach.cc attach_reply.cc console.cc debuginfod.cc destination.cc doctor.cc files.cc help.cc
          identity.cc invocation.cc launch.cc library.cc live_flags.cc loader.cc mounts.cc pass_through.cc plan.cc
          preconditions.cc process.cc screen.cc session.cc targets.cc top.cc waiting.cc
  USES belay_options belay_profile ${CMAKE_DL_LIBS})
# The command mostly waits, so its build time matters more than its speed.
target_compile_options(belay_cli PRIVATE -O1)

find_path(BELAY_UNWIND_INCLUDE libunwind-ptrace.h)
if(BELAY_UNWIND_INCLUDE)
  target_sources(belay_cli PRIVATE native_stacks.cc)
  target_include_directories(belay_cli SYSTEM PRIVATE ${BELAY_UNWIND_INCLUDE})
else()
  message(STATUS "No libunwind headers: belay is built without doctor --stacks")
  target_sources(belay_cli PRIVATE native_stacks_absent.cc)
endif()

add_executable(belay main.cc offline.cc)
target_link_libraries(belay PRIVATE belay_cli belay_profile)
target_link_options(belay PRIVATE LINKER:--gc-sections)
if(NOT BELAY_SANITIZER)
  target_link_options(belay PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(belay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(name asprof profiler.sh)
  add_custom_command(TARGET belay POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink belay ${PROJECT_BINARY_DIR}/bin/${name})
endforeach()

belay_test(cli SOURCES files_test.cc help_test.cc invocation_test.cc target_test.cc USES belay_cli)
if(BELAY_TESTS)
  target_compile_definitions(cli_test PRIVATE BELAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_options(cli_test PRIVATE LINKER:--build-id=0x0123456789abcdef01)
endif()
