foreach(file page.css page.js flame.html flame.css flame.js flame_names.js flame_model.js
             flame_samples.js flame_frames.js flame_palette.js flame_graph.js flame_table.js
             flame_details.js flame_filters.js flame_words.js flame_address.js)
  string(REPLACE . _ name ${file})
  embed_file(${name} ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()
