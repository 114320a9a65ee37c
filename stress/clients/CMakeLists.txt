# A JVM cannot load a sanitized library without preloading.
if(BELAY_SANITIZER)
  return()
endif()

# own/ needs only Belay. others/ needs other people's jars, so `fetch` compiles it when the tests run.
file(GLOB sources CONFIGURE_DEPENDS own/*.java)
add_custom_command(OUTPUT own.jar DEPENDS ${sources} ${BELAY_API_SOURCES}
  COMMAND ${CMAKE_COMMAND} -E rm -rf classes
  COMMAND ${BELAY_BUILD_JDK}/bin/javac --release 8 -Xlint:all,-options,-try -Werror -encoding UTF-8 -d classes
    -sourcepath ${PROJECT_SOURCE_DIR}/agent/java -implicit:none ${sources}
  COMMAND ${BELAY_BUILD_JDK}/bin/jar cf own.jar -C classes .)
add_custom_target(clients_jar ALL DEPENDS own.jar)

add_executable(c_api_test own/c_api_test.c)
target_link_libraries(c_api_test PRIVATE belay_jni Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(c_api_test PROPERTIES ENABLE_EXPORTS ON)

add_executable(stream_states stream_states.cc)
target_link_libraries(stream_states PRIVATE profile_test_support)

set(run ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})
foreach(version 8 11 17 21 25)
  add_test(NAME clients_api_jdk${version} COMMAND ${run} api ${version})
endforeach()

add_test(NAME clients_fetch COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fetch ${BELAY_BUILD_JDK} ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(clients_fetch PROPERTIES FIXTURES_SETUP clients)
foreach(client async_profiler jmh pyroscope alloy killed)
  add_test(NAME clients_${client} COMMAND ${run} ${client} 17)
  set_tests_properties(clients_${client} PROPERTIES FIXTURES_REQUIRED clients)
endforeach()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS jvm SKIP_RETURN_CODE 77 TIMEOUT 600)
