tenon_layer(training tenon_runtime)
