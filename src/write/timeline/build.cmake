foreach(file timeline.css timeline.js timeline_lanes.js timeline_rows.js)
  string(REPLACE . _ name ${file})
  embed_file(${name} ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()
