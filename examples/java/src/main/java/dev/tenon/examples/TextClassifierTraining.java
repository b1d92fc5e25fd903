package dev.tenon.examples;

import dev.tenon.Environment;
import dev.tenon.Optimizer;
import dev.tenon.Schedule;
import dev.tenon.Scope;
import dev.tenon.Symbol;
import dev.tenon.Tensor;
import dev.tenon.Trainer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;

/**
 * Turns the stock all-MiniLM-L6-v2 file into a classifier: adds a head, trains that and the top two
 * layers on lines of "label TAB text", and exports the result.
 */
public final class TextClassifierTraining {
  private static final int BATCH = 16;

  private TextClassifierTraining() {}

  /** Returns the labels, in the order of the exported model's logits. */
  static List<String> train(
      Scope scope, MiniLm miniLm, List<String> lines, int steps, Path export) {
    List<String[]> rows = new ArrayList<>(lines.stream().map(line -> line.split("\t", 2)).toList());
    if (rows.isEmpty() || rows.stream().anyMatch(row -> row.length != 2)) {
      throw new IllegalArgumentException("each line needs a label, a tab and a text");
    }
    List<String> labels = rows.stream().map(row -> row[0]).distinct().sorted().toList();
    Random random = new Random(0);
    try (Trainer trainer =
        Trainer.builder(miniLm.file())
            .head(
                net -> {
                  Symbol pooled =
                      net.maskedMean(net.value("last_hidden_state"), net.value("attention_mask"));
                  net.output(
                      "logits", net.linear("classifier", net.dropout(pooled, 0.1), labels.size()));
                })
            .trainable("*layer.4*", "*layer.5*")
            .optimizer(Optimizer.adamW(3e-4))
            .schedule(Schedule.linear(steps / 10, steps))
            .maxGradientNorm(1)
            .build(scope)) {
      while (trainer.steps() < steps) {
        Collections.shuffle(rows, random);
        List<String[]> chosen = rows.subList(0, Math.min(BATCH, rows.size()));
        try (Scope batch = scope.newScope("batch")) {
          Map<String, Tensor> inputs =
              new HashMap<>(miniLm.tokenize(batch, chosen.stream().map(row -> row[1]).toList()));
          long[] classes = chosen.stream().mapToLong(row -> labels.indexOf(row[0])).toArray();
          inputs.put("labels", batch.tensor(classes, classes.length));
          float loss = trainer.step(inputs);
          if (trainer.steps() % 10 == 0) {
            System.out.printf(Locale.ROOT, "step %d: loss %.4f%n", trainer.steps(), loss);
          }
        }
      }
      trainer.export(export);
    }
    return labels;
  }

  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 3) {
      System.err.println("usage: TextClassifierTraining TSV STEPS OUT.onnx");
      System.exit(2);
    }
    try (Environment env = Environment.builder().memoryLimit(1L << 30).build()) {
      List<String> lines = Files.readAllLines(Path.of(arguments[0]));
      MiniLm miniLm = new MiniLm(env, MiniLm.FILES.fetch());
      System.out.println(
          "logits: "
              + train(env, miniLm, lines, Integer.parseInt(arguments[1]), Path.of(arguments[2])));
    }
  }
}
