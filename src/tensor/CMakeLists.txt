tenon_layer(tensor tenon_memory)
