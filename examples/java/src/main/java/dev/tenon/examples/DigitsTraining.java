package dev.tenon.examples;

import dev.tenon.Checkpoint;
import dev.tenon.ElementType;
import dev.tenon.Environment;
import dev.tenon.Network;
import dev.tenon.Optimizer;
import dev.tenon.Schedule;
import dev.tenon.Scope;
import dev.tenon.Symbol;
import dev.tenon.Tensor;
import dev.tenon.Trainer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Trains a small network from nothing, and goes on from its checkpoint if it was stopped. The data
 * is scikit-learn's digits, by E. Alpaydin and C. Kaynak: lines of 64 pixels from 0 to 16, and a
 * digit.
 */
public final class DigitsTraining {
  private static final int PIXELS = 64;
  private static final int BATCH = 64;
  private static final int STEPS = 1500;

  private DigitsTraining() {}

  private static void compose(Network net) {
    Symbol x = net.divide(net.input("pixels", ElementType.FLOAT32, -1, PIXELS), 16);
    Symbol hidden = net.call("Relu", Map.of(), net.linear("hidden", x, 256));
    net.output("logits", net.linear("output", net.dropout(hidden, 0.2), 10));
  }

  private static Map<String, Tensor> batch(Scope scope, List<long[]> rows) {
    long[] pixels = rows.stream().flatMapToLong(row -> Arrays.stream(row, 0, PIXELS)).toArray();
    return Map.of(
        "pixels", scope.ops().cast(scope.tensor(pixels, rows.size(), PIXELS), ElementType.FLOAT32),
        "labels", scope.tensor(rows.stream().mapToLong(row -> row[PIXELS]).toArray(), rows.size()));
  }

  /** Returns the accuracy on every fifth line, which training never sees. */
  static double train(Scope scope, List<String> csv, Path folder) {
    List<long[]> rows =
        csv.stream()
            .map(line -> Arrays.stream(line.split(",")).mapToLong(Long::parseLong).toArray())
            .toList();
    List<long[]> seen =
        IntStream.range(0, rows.size()).filter(i -> i % 5 != 0).mapToObj(rows::get).toList();
    List<long[]> heldOut =
        IntStream.range(0, rows.size()).filter(i -> i % 5 == 0).mapToObj(rows::get).toList();
    Path saved = folder.resolve("digits.checkpoint");

    try (Scope run = scope.newScope("training")) {
      Trainer trainer =
          Trainer.builder()
              .head(DigitsTraining::compose)
              .optimizer(Optimizer.adamW(5e-3))
              .schedule(Schedule.cosine(50, STEPS))
              .build(run);
      if (Files.exists(saved)) {
        try (Checkpoint checkpoint = Checkpoint.load(run, saved)) {
          trainer.restore(checkpoint);
        }
      }
      while (trainer.steps() < STEPS) {
        // The rows depend on the position alone, so a resumed run sees what an unbroken one would.
        IntStream chosen = new Random(trainer.batches()).ints(BATCH, 0, seen.size());
        try (Scope step = run.newScope("step")) {
          trainer.step(batch(step, chosen.mapToObj(seen::get).toList()));
        }
        if (trainer.steps() % 500 == 0) {
          trainer.save(saved);
        }
      }
      trainer.export(folder.resolve("digits.onnx"));

      Tensor logits = trainer.predict(run, batch(run, heldOut)).tensor("logits");
      long[] guesses = run.ops().argMax(logits, -1).toLongArray();
      return IntStream.range(0, guesses.length)
              .filter(i -> guesses[i] == heldOut.get(i)[PIXELS])
              .count()
          / (double) guesses.length;
    }
  }

  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 2) {
      System.err.println("usage: DigitsTraining CSV FOLDER");
      System.exit(2);
    }
    try (Environment env = Environment.builder().memoryLimit(64L << 20).build()) {
      double accuracy =
          train(env, Files.readAllLines(Path.of(arguments[0])), Path.of(arguments[1]));
      System.out.printf(Locale.ROOT, "held-out accuracy: %.1f%%%n", 100 * accuracy);
    }
  }
}
