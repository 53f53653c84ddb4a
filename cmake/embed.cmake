# embed_file(NAME FILE [TARGET]) carries FILE inside the library, as `const char NAME[]` and
# `const size_t NAME_size`. A zero byte follows the contents. TARGET is what builds FILE, if any.
function(embed_file name path)
  set(source ${GENERATED}/${name}.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
__asm__(".section .rodata\n"
        ".balign 8\n"
        ".global @name@, @name@_size\n"
        ".hidden @name@, @name@_size\n"
        "@name@_size: .quad 1f - @name@\n"
        "@name@: .incbin \"@path@\"\n"
        "1: .byte 0\n"
        ".previous\n");
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${path})
  target_sources(profctl_library PRIVATE ${source})
  if(ARGN)
    add_dependencies(profctl_library ${ARGN})
  endif()
endfunction()
