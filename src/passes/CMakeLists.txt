tenon_layer(passes tenon_ops)
