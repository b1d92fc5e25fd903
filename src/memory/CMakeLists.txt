tenon_layer(memory tenon_base)
