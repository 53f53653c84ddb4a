# The library that `record` preloads runs inside other programs, so it is built on its own: always
# optimized, with no sanitizer, and with libc as its only dependency.
file(GLOB PRELOAD_SOURCES CONFIGURE_DEPENDS src/record/preload/*.c)
get_target_property(sources profctl_library SOURCES)
list(REMOVE_ITEM sources ${PRELOAD_SOURCES})
set_target_properties(profctl_library PROPERTIES SOURCES "${sources}")

add_library(profctl_preload MODULE ${PRELOAD_SOURCES} src/base/cursor.c src/base/utf8.c
            src/symbolize/python/frames.c src/symbolize/python/layout.c src/symbolize/python/place.c
            src/symbolize/unwind/cfi.c)
set_target_properties(profctl_preload PROPERTIES C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${GENERATED})
target_include_directories(profctl_preload PRIVATE include src)
# The compiler must assume nothing of the allocating functions, since they are defined here.
set(own_functions malloc calloc realloc free aligned_alloc posix_memalign)
list(TRANSFORM own_functions PREPEND -fno-builtin- OUTPUT_VARIABLE no_builtins)
target_compile_options(profctl_preload PRIVATE ${PROFCTL_WARNINGS} -O2 -g0 ${no_builtins}
                       -fno-omit-frame-pointer -fasynchronous-unwind-tables -ftls-model=initial-exec)
target_link_options(profctl_preload PRIVATE -Wl,-z,now -Wl,-z,defs -Wl,--gc-sections)
embed_file(preload_library ${GENERATED}/libprofctl_preload.so profctl_preload)
