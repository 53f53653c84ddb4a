# With libFuzzer's instrumentation this is the fuzzer; otherwise it replays files.
add_executable(fuzz targets.c parsers.c preload.c process.c runtimes.c store.c tallies.c unwind.c
                    ${CMAKE_SOURCE_DIR}/src/cli/main.c ${CMAKE_SOURCE_DIR}/src/record/preload/short_rule.c)
set_source_files_properties(${CMAKE_SOURCE_DIR}/src/record/preload/short_rule.c PROPERTIES
                            COMPILE_DEFINITIONS _dl_find_object=fuzz_find_object)
set_source_files_properties(${CMAKE_SOURCE_DIR}/src/cli/main.c PROPERTIES COMPILE_DEFINITIONS
                            main=profctl_main)
target_link_libraries(fuzz PRIVATE profctl_commands)
if(PROFCTL_SANITIZE MATCHES fuzzer)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz PRIVATE replay.c)
endif()
