tenon_layer(offload tenon_passes)
