package dev.tenon.onnxruntime;

import static dev.tenon.onnxruntime.Child.NEWEST;
import static dev.tenon.onnxruntime.Child.printed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.tenon.testing.ChildJvm;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FrameworkTest {
  private static double[] vectors(ChildJvm child, String engine, String framework)
      throws Exception {
    String output = child.run(0, FrameworkProgram.class.getName(), framework);
    assertEquals(List.of(engine), printed(output, "engine"));
    List<String> vectors = printed(output, "vector");
    assertEquals(FrameworkProgram.TEXTS.size(), vectors.size());
    return Pattern.compile("[^\\[\\], ]+")
        .matcher(vectors.toString())
        .results()
        .mapToDouble(number -> Double.parseDouble(number.group()))
        .toArray();
  }

  private static double distance(double[] a, double[] b) {
    return Math.sqrt(IntStream.range(0, a.length).mapToDouble(i -> Math.pow(a[i] - b[i], 2)).sum());
  }

  @ParameterizedTest
  @ValueSource(strings = {"LangChain4j", "Spring AI", "DJL"})
  void givesTheSameVectorsOnTenon(String framework, @TempDir Path folder) throws Exception {
    assertArrayEquals(
        vectors(Child.onOrt(folder, NEWEST), "ORT", framework),
        vectors(Child.onTenon(folder, NEWEST), "Tenon", framework),
        1e-4);
  }

  /** By the measure for quantized models in docs/models.md. */
  @Test
  void theQuantizedModelIsAsNearItsFloatModelOnTenon(@TempDir Path folder) throws Exception {
    double[] exact = vectors(Child.onOrt(folder, NEWEST), "ORT", "LangChain4j");
    double[] theirs = vectors(Child.onOrt(folder, NEWEST), "ORT", "LangChain4j, quantized");
    double[] ours = vectors(Child.onTenon(folder, NEWEST), "Tenon", "LangChain4j, quantized");
    double error = distance(ours, exact) / distance(theirs, exact);
    double apart = distance(ours, theirs) / distance(theirs, exact);
    assertTrue(error <= 1.1 && apart <= 1, error + ", " + apart);
  }
}
