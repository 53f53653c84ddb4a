foreach(name loader supervisor snapshot server guest wasi tree pointers go python)
  embed_file(wasm_host_${name} ${CMAKE_CURRENT_LIST_DIR}/host/${name}.js)
endforeach()
