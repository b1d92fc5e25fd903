package dev.tenon.bench;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;

/** One engine running all-MiniLM-L6-v2, from Java arrays of tokens to a new Java array. */
interface Encoder extends AutoCloseable {
  String OUTPUT = "last_hidden_state";

  static Encoder open(String engine, int threads) {
    String folder = requireNonNull(System.getenv("TENON_MINILM"), "TENON_MINILM is not set");
    Path model = Path.of(folder, "onnx", "model.onnx");
    return switch (engine) {
      case TenonEncoder.NAME -> new TenonEncoder(model, threads);
      case OrtEncoder.NAME -> new OrtEncoder(model, threads);
      default -> throw new IllegalArgumentException("unknown engine " + engine);
    };
  }

  float[] encode(Batch batch);

  /** The engine's name and version. */
  String describe();

  @Override
  void close();
}
