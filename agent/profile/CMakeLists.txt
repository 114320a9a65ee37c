find_library(BELAY_LIBDEFLATE libdeflate.a REQUIRED)
find_library(BELAY_LIBLZMA liblzma.a REQUIRED)
find_library(BELAY_LIBIBERTY libiberty.a REQUIRED)

belay_glob(sources tests EXCEPT tools_test.cc report_test.cc)
belay_folder(profile SOURCES ${sources}
  USES belay_record belay_perf belay_plumbing ${BELAY_LIBDEFLATE} ${BELAY_LIBLZMA} ${BELAY_LIBIBERTY} ${CMAKE_DL_LIBS})
find_path(BELAY_ARCHIVE_INCLUDE archive.h REQUIRED)
target_include_directories(belay_profile SYSTEM PRIVATE ${BELAY_ARCHIVE_INCLUDE})
foreach(name archive z bz2 lz4 zstd nettle)
  find_library(BELAY_LIB${name} lib${name}.a REQUIRED)
  list(APPEND unpackers ${BELAY_LIB${name}})
endforeach()
# Only programs read inputs. Nothing of these may get into the library.
target_link_libraries(belay_profile INTERFACE
  "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${unpackers};${BELAY_LIBLZMA}>")
target_compile_definitions(belay_profile PRIVATE JSON_NOEXCEPTION JSON_NO_IO)
# It calls every write_as, and a specialization may not follow a call in the same unit.
set_source_files_properties(writers/output.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB viewer_files CONFIGURE_DEPENDS viewer/*.html viewer/*.css viewer/*.js)
foreach(file ${viewer_files})
  belay_embed(belay_profile ${file})
endforeach()

if(BELAY_TESTS)
  function(belay_symbols_library name linking)
    add_library(${name} SHARED symbols/test_library.cc)
    target_compile_options(${name} PRIVATE -g -fno-exceptions -fno-asynchronous-unwind-tables -fno-unwind-tables
      -fno-sanitize=all)
    # With only a GNU hash table, the symbols of the loaded image must be counted.
    target_link_options(${name} PRIVATE LINKER:--hash-style=gnu,${linking})
    add_custom_command(TARGET ${name} POST_BUILD
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/symbols/split_test_library $<TARGET_FILE:${name}>
        ${CMAKE_OBJCOPY} ${CMAKE_OBJDUMP})
  endfunction()
  # The build id is "belay-id".
  belay_symbols_library(profile_test_library --build-id=0x62656c61792d6964)
  set(other_plt_x86_64 ibtplt)
  set(other_plt_aarch64 pac-plt)
  belay_symbols_library(profile_anonymous_library --build-id=none,-z,${other_plt_${BELAY_PROCESSOR}})

  add_library(profile_test_support STATIC test_support.cc test_requests.cc)
  target_compile_options(profile_test_support PRIVATE -O0)
  target_compile_definitions(profile_test_support PUBLIC BELAY_TESTDATA="${CMAKE_CURRENT_SOURCE_DIR}/testdata")
  target_link_libraries(profile_test_support PUBLIC belay_profile GTest::gtest)

  belay_test(profile SOURCES ${tests} USES profile_test_support ${CMAKE_DL_LIBS})
  target_compile_definitions(profile_test PRIVATE BELAY_TEST_LIBRARY="$<TARGET_FILE:profile_test_library>"
    BELAY_ANONYMOUS_LIBRARY="$<TARGET_FILE:profile_anonymous_library>")
  add_dependencies(profile_test profile_test_library profile_anonymous_library)

  belay_test(profile_tools SOURCES tools_test.cc USES profile_test_support)
  set_tests_properties(profile_tools PROPERTIES LABELS jvm)

  belay_test(profile_report SOURCES report_test.cc USES profile_test_support)
  target_compile_definitions(profile_report_test PRIVATE BELAY_COMMAND="${BELAY_COMMAND}")
  add_dependencies(profile_report_test belay)
  set_tests_properties(profile_report PROPERTIES LABELS jvm)
endif()
