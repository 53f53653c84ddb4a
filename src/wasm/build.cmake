foreach(name loader supervisor snapshot server guest wasi tree hooks go python)
  embed_file(wasm_host_${name} ${CMAKE_CURRENT_LIST_DIR}/host/${name}.js)
endforeach()
