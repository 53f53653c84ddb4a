foreach(file timeline.html timeline.css timeline.js)
  string(REPLACE . _ name ${file})
  embed_file(${name} ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()
