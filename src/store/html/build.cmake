embed_file(history_css ${CMAKE_CURRENT_LIST_DIR}/history.css)
embed_file(history_js ${CMAKE_CURRENT_LIST_DIR}/history.js)
