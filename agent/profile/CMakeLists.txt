find_library(BELAY_LIBDEFLATE libdeflate.a REQUIRED)
find_library(BELAY_LIBLZMA liblzma.a REQUIRED)
find_library(BELAY_LIBIBERTY libiberty.a REQUIRED)

belay_folder(profile
  SOURCES
    blackbox.cc blackbox_layout.cc byte_sink.cc claim.cc decoder.cc file.cc gzip.cc interner.cc
    jfr_stream.cc model.cc names.cc output.cc profile.cc quality.cc sample_log.cc symbols.cc text.cc
    jfr/dump.cc jfr/encoder.cc jfr/growing_file.cc jfr/schema.cc
    protobuf/code_tables.cc protobuf/otlp.cc protobuf/pprof.cc
    readers/collapsed_reader.cc readers/input.cc readers/jfr_chunk.cc readers/jfr_constants.cc
    readers/jfr_reader.cc readers/recover.cc
    symbols/decompress.cc symbols/elf_bytes.cc symbols/elf_file.cc symbols/elf_table.cc symbols/extract.cc
    symbols/kernel_symbols.cc symbols/loaded_library.cc symbols/module_files.cc symbols/plt_x86_64.cc
    symbols/rust_names.cc
    views/collapsed.cc views/html.cc views/json.cc views/label_tree.cc views/ranking.cc views/spelling.cc
    views/summary.cc views/summary_diff.cc views/traces.cc
  USES belay_record ${BELAY_LIBDEFLATE} ${BELAY_LIBLZMA} ${BELAY_LIBIBERTY})

foreach(file page.html style.css data.js display.js flame.js tables.js timeline.js main.js)
  belay_embed(belay_profile viewer/${file})
endforeach()

if(BELAY_TESTS)
  function(belay_symbols_library name linking)
    add_library(${name} SHARED symbols/test_library.cc)
    target_compile_options(${name} PRIVATE -g -fno-exceptions -fno-asynchronous-unwind-tables -fno-sanitize=all)
    # With only a GNU hash table, the symbols of the loaded image must be counted.
    target_link_options(${name} PRIVATE LINKER:--hash-style=gnu,${linking})
    add_custom_command(TARGET ${name} POST_BUILD
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/symbols/split_test_library $<TARGET_FILE:${name}>)
  endfunction()
  # The build id is "belay-id".
  belay_symbols_library(profile_test_library --build-id=0x62656c61792d6964)
  belay_symbols_library(profile_anonymous_library --build-id=none,-z,ibtplt)

  add_library(profile_test_support STATIC test_support.cc)
  target_compile_options(profile_test_support PRIVATE -O0)
  target_compile_definitions(profile_test_support PUBLIC BELAY_TESTDATA="${CMAKE_CURRENT_SOURCE_DIR}/testdata")
  target_link_libraries(profile_test_support PUBLIC belay_profile GTest::gtest)

  belay_test(profile
    SOURCES blackbox_test.cc claim_test.cc debug_files_test.cc decoder_test.cc input_test.cc jfr_stream_test.cc
      output_test.cc profile_test.cc round_trip_test.cc symbols_test.cc
    USES profile_test_support ${CMAKE_DL_LIBS})
  target_compile_definitions(profile_test PRIVATE BELAY_TEST_LIBRARY="$<TARGET_FILE:profile_test_library>"
    BELAY_ANONYMOUS_LIBRARY="$<TARGET_FILE:profile_anonymous_library>")
  add_dependencies(profile_test profile_test_library profile_anonymous_library)

  belay_test(profile_tools SOURCES tools_test.cc USES profile_test_support)
  set_tests_properties(profile_tools PROPERTIES LABELS jvm)
endif()
