# The commands again, with main() renamed so that a target can call it.
add_library(commands OBJECT ${CLI_SOURCES})
target_compile_definitions(commands PRIVATE main=profctl_main PROFCTL_VERSION="fuzz")
target_link_libraries(commands PUBLIC profctl_library)

# With libFuzzer's instrumentation this is the fuzzer; otherwise it replays files.
add_executable(fuzz targets.c)
target_link_libraries(fuzz PRIVATE commands)
if(PROFCTL_SANITIZE MATCHES fuzzer)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz PRIVATE replay.c)
endif()
