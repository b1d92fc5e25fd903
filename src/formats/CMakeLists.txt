tenon_layer(formats tenon_graph)
