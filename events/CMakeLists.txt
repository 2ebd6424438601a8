thresh_layer(events)
target_link_libraries(events PUBLIC libutil PRIVATE lib::pfm)
