foreach(file page.css page.js flame.html flame.css flame.js flame_model.js flame_graph.js
             flame_table.js)
  string(REPLACE . _ name ${file})
  embed_file(${name} ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()
