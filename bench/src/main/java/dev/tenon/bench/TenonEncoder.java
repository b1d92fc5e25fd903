package dev.tenon.bench;

import dev.tenon.Environment;
import dev.tenon.Model;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import java.nio.file.Path;
import java.util.Map;

final class TenonEncoder implements Encoder {
  static final String NAME = "tenon";

  private final Environment env;
  private final Model model;

  TenonEncoder(Path file, int threads) {
    env = Environment.builder().threads(threads).build();
    model = env.load(file);
  }

  @Override
  public float[] encode(Batch batch) {
    try (Scope request = env.newScope("request")) {
      Map<String, Tensor> inputs =
          Map.of(
              "input_ids", request.tensor(batch.ids, batch.shape),
              "token_type_ids", request.tensor(batch.types, batch.shape),
              "attention_mask", request.tensor(batch.mask, batch.shape));
      return model.run(request, inputs).tensor(OUTPUT).toFloatArray();
    }
  }

  @Override
  public String describe() {
    return "Tenon " + Environment.version() + " (" + Environment.instructionSet() + ")";
  }

  @Override
  public void close() {
    env.close();
  }
}
