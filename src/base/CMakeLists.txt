tenon_layer(base Threads::Threads)
