package app;

import dev.tenon.Environment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;

public final class Main {
  public static void main(String[] arguments) {
    try (Environment env = Environment.builder().build()) {
      var inputs =
          Map.of("a", env.tensor(new float[] {1, 2}, 2), "b", env.tensor(new float[] {3, 4}, 2));
      float[] sum = env.load(Path.of(arguments[0])).run(env, inputs).tensor("sum").toFloatArray();
      System.out.println(Arrays.toString(sum) + " from " + env.getClass().getPackageName());
    }
  }
}
