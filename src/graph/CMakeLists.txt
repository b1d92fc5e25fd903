tenon_layer(graph tenon_tensor)
