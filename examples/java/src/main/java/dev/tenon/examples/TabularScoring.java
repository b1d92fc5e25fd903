package dev.tenon.examples;

import dev.tenon.ElementType;
import dev.tenon.Environment;
import dev.tenon.Model;
import dev.tenon.Port;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Scores the rows of a CSV file without quotes, with a scikit-learn pipeline that has an input for
 * each column.
 */
public final class TabularScoring {
  private TabularScoring() {}

  /** Returns each row's class probabilities, as plain maps that outlive the request. */
  static List<Map<String, Float>> score(Scope scope, Model model, List<String> csv) {
    List<String> header = List.of(csv.get(0).split(",", -1));
    List<String[]> rows = csv.stream().skip(1).map(line -> line.split(",", -1)).toList();
    try (Scope request = scope.newScope("request")) {
      Map<String, Tensor> inputs = new HashMap<>();
      for (Port input : model.inputs()) {
        int column = header.indexOf(input.name());
        if (column < 0) {
          throw new IllegalArgumentException("there is no column " + input.name());
        }
        String[] cells = rows.stream().map(row -> row[column]).toArray(String[]::new);
        inputs.put(
            input.name(),
            input.type() == ElementType.STRING
                ? request.tensor(cells, cells.length, 1)
                : request.tensor(numbers(cells), cells.length, 1));
      }
      return model.run(request, inputs).maps("output_probability", String.class);
    }
  }

  /** An empty cell is a missing value, which the pipeline's imputer fills. */
  private static float[] numbers(String[] cells) {
    float[] numbers = new float[cells.length];
    for (int i = 0; i < cells.length; i++) {
      numbers[i] = cells[i].isEmpty() ? Float.NaN : Float.parseFloat(cells[i]);
    }
    return numbers;
  }

  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 2) {
      System.err.println("usage: TabularScoring MODEL CSV");
      System.exit(2);
    }
    try (Environment env = Environment.builder().memoryLimit(256L << 20).build()) {
      score(env, env.load(Path.of(arguments[0])), Files.readAllLines(Path.of(arguments[1])))
          .forEach(System.out::println);
    }
  }
}
